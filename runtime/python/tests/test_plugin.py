import pytest
from support import LOOK, SMALL

from aura.testing import assert_allowed, assert_asks, assert_denied, check

POLICY = "policy p node pay(amount: int) { require small: args.amount < 10 }"


def test_policies_and_their_traces_are_tests(pytester):
    call = '{"type":"call","id":"1","tool":"pay","args":{"amount":50},"expect":"%s"}'
    pytester.makefile(".aura", good=POLICY, bad=POLICY + " prove tiny at pay: args.amount < 5", part="const A = 1")
    (pytester.path / "good.jsonl").write_text(call % "deny")
    (pytester.path / "good.wrong.jsonl").write_text(call % "allow")
    options = ["-p", "aura.pytest_plugin", "-p", "no:langsmith_plugin"]
    pytester.runpytest(*options).assert_outcomes()
    result = pytester.runpytest(*options, "--aura")
    result.assert_outcomes(passed=2, failed=2)
    result.stdout.fnmatch_lines(["FAILED bad.aura::check*", "FAILED good.aura::good.wrong.jsonl*"])


def test_a_report_names_what_is_wrong(tmp_path):
    (tmp_path / "p.aura").write_text(POLICY + " prove tiny at pay: args.amount < 5")
    with pytest.raises(AssertionError, match="tiny is violated"):
        check(tmp_path / "p.aura").assert_clean()


def test_the_assertions_fail_when_they_should(engine, unreachable):
    denied, allowed = engine.session().call(*SMALL), engine.session().call(*LOOK)
    for assertion, *args in [
        (assert_allowed, denied),
        (assert_asks, denied),
        (assert_denied, allowed),
        (assert_denied, denied, "covered"),
        (assert_denied, unreachable.session().call(*SMALL)),
    ]:
        with pytest.raises(AssertionError, match="expected"):
            assertion(*args)
