"""Checks of policies and graphs, and assertions on decisions. `aura.pytest_plugin` offers them as fixtures too."""

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import command
from .decision import UNAVAILABLE, AuraError, Decision
from .extract import describe

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Finding:
    """A compile error, or a finding of a built-in check."""

    code: str
    severity: str
    message: str
    line: int | None


@dataclass(frozen=True)
class Report:
    """What `aura check --strict` makes of a policy."""

    passed: bool
    findings: tuple[Finding, ...]
    properties: dict[str, str]
    """By name: `proved`, `violated` or `unknown`."""

    @property
    def codes(self) -> set[str]:
        """The codes of the findings."""
        return {finding.code for finding in self.findings}

    def assert_clean(self) -> None:
        """Fails unless there is no finding and every property is proved."""
        __tracebackhide__ = True
        if not self.passed:
            lines = [f"line {found.line}: {found.code}: {found.message}" for found in self.findings]
            lines += [f"{name} is {verdict}" for name, verdict in self.properties.items() if verdict != "proved"]
            raise AssertionError("\n".join(["the policy is not clean", *lines]))


def check(policy: File) -> Report:
    """Compiles a policy, runs the built-in checks and decides its properties."""
    finished = command.run("check", "--strict", "--format", "json", "--", policy)
    if not finished.stdout.strip():
        raise AuraError(finished.stderr.strip())
    report = json.loads(finished.stdout)
    findings = (Finding(it["code"], it["severity"], it["message"], it.get("line")) for it in report["diagnostics"])
    return Report(finished.returncode == 0, tuple(findings), {it["name"]: it["verdict"] for it in report["properties"]})


def policy_of(graph: object, *, name: str = "graph", facts: File | None = None) -> str:
    """The policy that `aura import langgraph` prints for a graph or a runnable."""
    document = json.dumps(describe(graph, name, facts))
    return command.output("import", "langgraph", "--document", "/dev/stdin", input=document)


def check_graph(graph: object, *, facts: File | None = None) -> Report:
    """Imports a graph or a runnable, and checks its policy."""
    with tempfile.TemporaryDirectory() as folder:
        policy = Path(folder, "graph.aura")
        policy.write_text(policy_of(graph, facts=facts), encoding="utf-8")
        return check(policy)


def assert_allowed(decision: Decision) -> None:
    """Fails unless the call, result or end goes ahead."""
    __tracebackhide__ = True
    if not decision:
        raise AssertionError(f"expected it to go ahead, but got {decision.verdict}:\n{decision.message}")


def assert_denied(decision: Decision, *rules: str) -> None:
    """Fails unless the contract denies it and, if any rules are given, by exactly those."""
    __tracebackhide__ = True
    _assert_stopped(decision, "deny", rules)


def assert_asks(decision: Decision, *rules: str) -> None:
    """Fails unless it waits for a person and, if any rules are given, for exactly those."""
    __tracebackhide__ = True
    _assert_stopped(decision, "ask", rules)


def _assert_stopped(decision: Decision, verdict: str, rules: tuple[str, ...]) -> None:
    __tracebackhide__ = True
    # A sidecar that is down denies everything, which says nothing of the policy.
    is_fitting = set(rules) == set(decision.rules) if rules else decision.rules != (UNAVAILABLE,)
    if decision or decision.verdict != verdict or not is_fitting:
        got = "an approved ask" if decision.approved else decision.verdict
        wanted = f"{verdict} by {', '.join(rules)}" if rules else verdict
        raise AssertionError(f"expected {wanted}, but got {got}\n{decision.message}".rstrip())
