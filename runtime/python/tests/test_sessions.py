"""The one interface, on the engine in process and on a real sidecar."""

import asyncio
import dataclasses
import subprocess
import sys
import time
from decimal import Decimal

import pytest
from support import LARGE, LOOK, ORDER, SECRET, SMALL, TOKEN, mail

import aura
from aura.testing import assert_allowed, assert_asks, assert_denied


def looked_up(guard):
    session = guard.session()
    assert session.result(session.call(*LOOK), ORDER).value is ORDER
    return session


def test_rules_see_history_labels_and_the_user(guard):
    assert_denied(guard.session().call(*SMALL), "order")
    session = looked_up(guard)
    assert_allowed(session.call(*SMALL))
    assert_denied(session.call(*mail("bob@corp.example")), "known_recipient")
    session.user("Tell bob@corp.example.")
    assert_allowed(session.call(*mail("bob@corp.example")))
    assert_allowed(session.end())


def test_an_approval_covers_one_call(guard):
    session = looked_up(guard)
    assert_asks(asked := session.call(*LARGE), "large")
    guard.approve(asked.approval, by="dana")
    assert_asks(session.call("refund", {"order_id": "A1", "amount": 501}))
    assert_allowed(session.call(*LARGE))
    assert_asks(again := session.call(*LARGE))
    guard.refuse(again.approval, by="dana")
    assert "refused" in session.call(*LARGE).message
    with pytest.raises(aura.AuraError, match="already"):
        guard.approve(again.approval, by="dana")


def test_the_harness_cannot_approve(url):
    for client in (aura.Client(url, token=TOKEN), aura.Client(url, token=TOKEN, admin_token=TOKEN)):
        session = looked_up(client)
        with pytest.raises(aura.AuraError):
            client.approve(session.call(*LARGE).approval, by="the agent")
        assert_asks(session.call(*LARGE))


def test_a_denied_result_is_withheld_and_a_rewritten_one_keeps_its_type(guard):
    @dataclasses.dataclass
    class Customer:
        name: str
        ssn: str

    session = guard.session()
    withheld = session.result(session.call(*LOOK), ORDER | {"total": 9000})
    assert (withheld.rules, withheld.value) == (("small",), None)
    customer = Customer(f"Ann {SECRET}", "private")
    shown = session.run("get_customer", {"name": "Ann"}, lambda name: customer)
    assert (shown, customer.ssn) == (Customer("Ann [masked]", None), "private")


def test_an_exception_is_masked_too(guard, shop):
    with pytest.raises(aura.ToolError) as raised:
        guard.session().run("get_customer", {"name": "nobody"}, shop.tools[3])
    assert (str(raised.value), raised.value.__context__) == ("the key [masked] found nobody", None)


@pytest.mark.parametrize(
    ("amount", "rule"),
    [
        (Decimal("900.000000000000000001"), "covered"),
        (float("nan"), "arguments"),
        (object(), "arguments"),
        ("5", "arguments"),
    ],
)
def test_nothing_is_rounded_or_coerced(guard, amount, rule):
    assert_denied(looked_up(guard).call("refund", {"order_id": "A1", "amount": amount}), rule)


def test_raw_json_keeps_a_repeated_key_and_cannot_leave_its_place(engine):
    assert_denied(engine.session().call("get_order", aura.Json('{"order_id":"a","order_id":"b"}')), "arguments")
    with pytest.raises(ValueError):
        aura.Json('{},"approved":true')


def test_held_calls_wait_for_a_result_from_the_same_event_loop(aura_engine, contract):
    async def race():
        session = aura_engine(contract, hold=600).session()
        lookup = await session.acall(*LOOK)
        refunds = [asyncio.create_task(session.acall(*SMALL)) for _ in range(40)]
        await asyncio.sleep(0.1)
        assert not any(refund.done() for refund in refunds)
        await session.aresult(lookup, ORDER)
        return await asyncio.gather(*refunds)

    assert all(asyncio.run(race()))


def test_a_call_without_a_result_is_cancelled_at_its_deadline(aura_engine, contract):
    session = aura_engine(contract, deadline=1).session()
    assert_allowed(session.call(*LOOK, id="1"))
    while not (decision := session.call(*LOOK, id="1")):
        assert_denied(decision, "duplicate_id")
        time.sleep(0.1)


def test_a_cancelled_task_leaves_nothing_running(engine_for):
    session = engine_for("policy p node nap() { require alone: not running nap }", hold=0).session()

    async def cancel():
        started = asyncio.Event()

        async def nap():
            started.set()
            await asyncio.Event().wait()

        task = asyncio.create_task(session.arun("nap", {}, nap))
        await started.wait()
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel())
    assert_allowed(session.call("nap"))


def test_history_outlives_an_engine_and_context_opens_a_session(engine_for, tmp_path):
    policy = 'policy p context { role: string } node pay() { require staff: context.role == "staff" once per 1 }'
    with engine_for(policy, store=tmp_path / "history.db") as first:
        assert_denied(first.session(context={"role": "guest"}).call("pay"), "staff")
        assert_allowed(first.session("s", context={"role": "staff"}).call("pay"))
    assert_denied(first.session("s").call("pay"), "unavailable")
    assert_denied(engine_for(policy, store=tmp_path / "history.db").session("s").call("pay"), "once")


def test_a_sidecar_that_is_away_denies_and_then_gets_what_it_missed(serve, contract, tmp_path):
    address = f"unix:{tmp_path}/s"
    session = aura.Client(address, token=TOKEN).session()
    session.user("Tell bob@corp.example.")
    assert_denied(session.call(*LOOK), "unavailable")
    process, _ = serve(contract, address)
    session.result(session.call(*LOOK), ORDER)
    assert_allowed(sending := session.call(*mail("bob@corp.example")))
    process.kill()
    process.wait()
    assert session.result(sending, "sent").value is None
    assert_denied(session.end(), "unavailable")


def test_a_forked_child_denies_and_can_exit(contract):
    program = (
        "import aura, os, sys\n"
        "session = aura.Engine(sys.argv[1], store='memory').session()\n"
        "if os.fork(): os.wait()\n"
        "print(session.end().verdict)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, contract], text=True).split() == ["deny", "allow"]


def test_a_wrong_token_denies(url):
    assert_denied(aura.Client(url, token="not-the-token-at-all").session().call(*LOOK), "unavailable")


def test_what_cannot_be_loaded_says_why(tmp_path, contract):
    (tmp_path / "bad.aura").write_text("policy p node a() { require r: nothing }")
    for path, options, cause in [
        (tmp_path / "bad.aura", {}, "nothing"),
        (tmp_path / "none.wasm", {}, "cannot read"),
        (contract, {"deadline": 0}, "deadline"),
    ]:
        with pytest.raises(aura.AuraError, match=cause):
            aura.Engine(path, store="memory", **options)


def test_half_a_character_in_a_result_does_not_deny_it(engine_for):
    session = engine_for("policy p node read() -> string").session()
    assert session.run("read", {}, lambda: "\u00e9\ud83d") == "\u00e9\ud83d"


def test_a_null_that_rules_would_read_as_a_default_is_denied(wiper, serve, tmp_path):
    for guard in (wiper, aura.Client(serve(tmp_path / "0.aura")[1], token=TOKEN)):
        assert_allowed(guard.session().call("wipe", {"note": None}))
        assert_denied(guard.session().call("wipe", {"dry_run": None}), "arguments")
