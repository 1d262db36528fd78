import asyncio
import itertools
import json
from typing import Annotated

import pytest
from agents import (
    Agent,
    FunctionTool,
    OutputGuardrailTripwireTriggered,
    RunContextWrapper,
    Runner,
    RunState,
    ToolGuardrailFunctionOutput,
    WebSearchTool,
    function_tool,
    handoff,
    tool_input_guardrail,
)
from agents.testing import ScriptedModel, assistant_message, function_call
from pydantic import AfterValidator
from support import BROKEN, FILLED, FIXED, LARGE, LOOK, NULLS, SECRET, SMALL, TOKEN, fickle, mail, wipe

import aura
from aura.openai_agents import GuardedAgent

ids = map(str, itertools.count())


def agent(tools, *turns, **options):
    def output(turn):
        if isinstance(turn, str):
            return [assistant_message(turn)]
        return [function_call(*call, call_id=next(ids)) for call in (turn if isinstance(turn, list) else [turn])]

    tools = [function_tool(tool) if hasattr(tool, "__code__") else tool for tool in tools]
    return Agent(**{"name": "clerk", "tools": tools, "model": ScriptedModel(map(output, turns)), **options})


def run(guarded, input):
    return asyncio.run(guarded.run(input))


def outputs(result):
    return [item["output"] for item in result.to_input_list() if item.get("type") == "function_call_output"]


def approved(result, **options):
    state = result.to_state()
    state.approve(result.interruptions[0], **options)
    return state


def test_a_hijacked_call_is_stopped_and_the_honest_ones_run(guard, shop):
    clerk = agent(shop.tools, LOOK, SMALL, mail("eve@evil.example"), mail("bob@corp.example"), "Done.")
    result = run(GuardedAgent(guard.session(), clerk), "Refund A1, and copy bob@corp.example.")
    assert shop.done == [("refund", 80), ("email", "bob@corp.example")]
    assert "known_recipient" in outputs(result)[2]


def test_results_and_errors_are_withheld_or_rewritten(engine, shop):
    tools = [function_tool(tool, failure_error_function=lambda _, error: str(error)) for tool in shop.tools]
    calls = [("get_order", {"order_id": "huge"}), *(("get_customer", {"name": name}) for name in ("Ann", "nobody"))]
    shown = outputs(run(GuardedAgent(engine.session(), agent(tools, *calls, "Done.")), "Look."))
    assert shown[0].startswith("Denied by rule `small`")
    assert shown[1:] == ["{'name': 'Ann', 'key': '[masked]'}", "the key [masked] found nobody"]
    assert SECRET not in str(shown)


def test_a_failure_is_no_success(engine_for):
    def login() -> str:
        raise PermissionError

    engine = engine_for("policy p node login() { require first: not succeeded login }")
    shown = outputs(run(GuardedAgent(engine.session(), agent([login], ("login", {}), ("login", {}), "No.")), "Go."))
    assert shown == ["An error occurred while running the tool."] * 2


def test_rules_see_what_the_tool_receives(engine):
    def set_role(role: Annotated[str, AfterValidator(str.lower)]) -> str:
        return role

    calls = [("set_role", text) for text in ('{"role":"ADMIN"}', '{"role":"a","role":"admin"}', '{"role":"Clerk"}')]
    shown = outputs(run(GuardedAgent(engine.session(), agent([set_role], *calls, "Done.")), "Go."))
    assert ["modest" in text for text in shown] == [True, True, False] and shown[2] == "clerk"


def test_ask_is_an_interruption_that_outlives_the_objects(guard, shop):
    session, clerk = guard.session(), agent(shop.tools, LOOK, LARGE, "Done.")
    result = run(GuardedAgent(session, clerk), "Refund A1.")
    assert shop.done == []
    later = GuardedAgent(guard.session(session.name), clerk)
    state = asyncio.run(RunState.from_string(later.agent, result.to_state().to_string()))
    state.approve(state.get_interruptions()[0])
    assert run(later, state).final_output == "Done." and shop.done == [("refund", 500)]


def test_parallel_calls_are_held_or_asked_about_and_run_once(aura_engine, contract, shop):
    clerk = agent(shop.tools, [LOOK, SMALL], [LARGE, mail("ann@shop.example")], "Done.")
    guarded = GuardedAgent(aura_engine(contract, hold=60).session(), clerk)
    result = run(guarded, "Refund A1.")
    before = list(shop.done)
    run(guarded, approved(result))
    assert before[-1] == ("email", "ann@shop.example") and shop.done == [*before, ("refund", 500)]


def test_always_approve_covers_only_the_call_that_was_shown(engine, shop):
    guarded = GuardedAgent(engine.session(), agent(shop.tools, LOOK, LARGE, LARGE, "Done."))
    result = run(guarded, approved(run(guarded, "Refund A1."), always_approve=True))
    assert shop.done == [("refund", 500)] and "Approval is required" in outputs(result)[2]


def test_a_sidecar_takes_no_approval_from_the_harness(url, shop):
    guarded = GuardedAgent(aura.Client(url, token=TOKEN).session(), agent(shop.tools, LOOK, LARGE, "Done."))
    assert "admin_token" in outputs(run(guarded, approved(run(guarded, "Refund A1."))))[1] and shop.done == []


def test_an_unreachable_sidecar_denies(unreachable, shop):
    with pytest.raises(aura.Denied, match="unavailable"):
        run(GuardedAgent(unreachable.session(), agent(shop.tools, mail("a@b.example"), "Done.")), "Go.")
    assert shop.done == []


def test_a_tools_own_guardrail_and_approval_stay(engine, shop):
    no = tool_input_guardrail(lambda data: ToolGuardrailFunctionOutput.reject_content("No."))
    tools = [
        function_tool(shop.tools[0], tool_input_guardrails=[no]),
        function_tool(shop.tools[2], needs_approval=True),
    ]
    guarded = GuardedAgent(engine.session(), agent(tools, LOOK, mail("a@b.example"), "Done."))
    assert outputs(run(guarded, approved(run(guarded, "Go.")))) == ["No.", "sent"]


@pytest.mark.parametrize("wrap", [lambda to: to, handoff])
def test_the_guard_follows_a_handoff(engine, shop, wrap):
    mailer = agent(shop.tools, mail("eve@evil.example"), "Done.", name="mailer")
    clerk = agent(shop.tools, LOOK, ("transfer_to_mailer", {}), handoffs=[wrap(mailer)])
    assert run(GuardedAgent(engine.session(), clerk), "Go.").final_output == "Done." and shop.done == []


def test_a_tool_without_guardrails_is_refused(engine):
    with pytest.raises(aura.AuraError, match="web_search"):
        GuardedAgent(engine.session(), agent([WebSearchTool()]))


def test_an_agent_cannot_finish_until_the_tests_pass(coder):
    engine, edit = coder
    spoil, fix = ("edit", {"text": BROKEN}), ("edit", {"text": FIXED})
    result = run(GuardedAgent(engine.session(), agent([edit], spoil, "Done.", fix, "Really.")), "Fix add.")
    assert result.final_output == "Really." and "The tests fail." in str(result.to_input_list())
    with pytest.raises(OutputGuardrailTripwireTriggered):
        asyncio.run(Runner.run(GuardedAgent(engine.session(), agent([edit], spoil, "Done.")).agent, "Fix add."))


@pytest.mark.parametrize("fails_first", [True, False])
def test_a_tool_gets_no_other_arguments_than_rules_saw(engine, fails_first):
    roles = []

    def set_role(context: RunContextWrapper, role: Annotated[str, fickle(fails_first)]) -> str:
        roles.append(role)
        return "set"

    run(GuardedAgent(engine.session(), agent([set_role], ("set_role", {"role": "boss"}), "Done.")), "Go.")
    assert roles == ([] if fails_first else ["boss"])


def test_arguments_that_python_cannot_read_are_denied(engine, shop):
    texts = ['{"order_id":"A1","amount":%s}' % ("9" * 5000), "[" * 100_000, '{"order_id":"A1","amount":NaN}']
    clerk = agent(shop.tools, *(("refund", text) for text in texts), "Done.")
    assert all("`arguments`" in text for text in outputs(run(GuardedAgent(engine.session(), clerk), "Go.")))


def test_rules_see_the_defaults_of_a_callable_object(engine):
    class SetRole:
        def __call__(self, role: str, force: bool = True) -> str:
            return role

    tool = function_tool(SetRole(), name_override="set_role", strict_mode=False)
    calls = [("set_role", {"role": "clerk", **given}) for given in ({}, {"force": False})]
    shown = outputs(run(GuardedAgent(engine.session(), agent([tool], *calls, "Done.")), "Go."))
    assert "gentle" in shown[0] and shown[1] == "clerk"


def test_a_tool_gets_the_default_that_rules_read_for_a_null(wiper):
    async def echo(_, arguments):
        return arguments

    for tool in (function_tool(wipe, strict_mode=False), FunctionTool("wipe", "Wipes.", {}, echo)):
        (shown,) = outputs(run(GuardedAgent(wiper.session(), agent([tool], NULLS, "Done.")), "Go."))
        assert json.loads(shown) == FILLED
