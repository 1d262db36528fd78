import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import Command
from support import BROKEN, FIXED, LARGE, LOOK, SMALL, Scripted, both_ways, mail, say, thread

import aura
from aura.langgraph import GuardedToolNode, answer, guard_graph
from aura.testing import policy_of


def react(guard, tools, *turns, has_turns=True):
    model, node, builder = Scripted(turns=list(turns)), GuardedToolNode(guard, tools), StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": model.invoke(state["messages"])}).add_node("tools", node)
    if has_turns:
        builder.add_node("listen", node.listen()).add_node("finish", node.finish("model")).add_edge("listen", "model")
    builder.add_edge(START, "listen" if has_turns else "model").add_edge("tools", "model")
    builder.add_conditional_edges("model", tools_condition, {"tools": "tools", END: "finish" if has_turns else END})
    return builder.compile(InMemorySaver())


@both_ways
def test_calls_beside_those_that_ask_run_once(engine, shop, invoke):
    other = ("refund", {"order_id": "A1", "amount": 600})
    graph = react(engine, shop.tools, LOOK, [mail("bob@corp.example"), LARGE, other, mail("eve@evil.example")], "Done.")
    state = invoke(graph, say("Tell bob@corp.example"), config := thread())
    for _ in range(2):
        question = state["__interrupt__"][0]
        reply = answer(question, approved=question.value["args"]["amount"] == 600, by="dana")
        state = invoke(graph, Command(resume=reply), config)
    assert shop.done == [("email", "bob@corp.example"), ("refund", 600)]
    assert [message.status for message in state["messages"][4:8]] == ["success", "error", "success", "error"]


@both_ways
def test_a_denied_end_goes_back_to_the_model(coder, invoke):
    engine, edit = coder
    graph = react(engine, [edit], ("edit", {"text": BROKEN}), "Done.", ("edit", {"text": FIXED}), "Really.")
    messages = invoke(graph, say("Fix add."), thread())["messages"]
    assert "The tests fail." in messages[4].text and messages[-1].text == "Really."
    with pytest.raises(aura.Denied, match="green"):
        invoke(react(engine, [edit], ("edit", {"text": BROKEN}), *["Done."] * 3), say("Fix add."), thread())


def test_steps_and_tool_calls_share_the_session_of_a_guarded_graph(engine_for, shop):
    engine = engine_for("""
        policy p
        node model(..) { attests pure }
        node tools(..) { attests idempotent }
        node send_email(to: string, ..) { require known: args.to from user }
        workflow except send_email { start -> model  model -> tools at most 2 times  model -> end  tools -> model }""")
    turns = [mail(to) for to in ("eve@evil.example", "bob@corp.example", "bob@corp.example")]
    with pytest.raises(aura.Denied, match="flow"):
        guard_graph(engine, react(engine, shop.tools, *turns, has_turns=False)).invoke(
            say("Tell bob@corp.example"), thread()
        )
    assert shop.done == [("email", "bob@corp.example")]


@both_ways
def test_a_tool_call_asks_within_an_imported_graph(engine_for, shop, invoke):
    policy = policy_of(react(None, shop.tools, has_turns=False)).replace("workflow {", "workflow except refund {")
    engine = engine_for(policy + "node refund(amount: number, ..) { ask large: args.amount > 200 }")
    graph = guard_graph(engine, react(engine, shop.tools, [SMALL, LARGE], "Done.", has_turns=False))
    (question,) = invoke(graph, say("Refund A1."), config := thread())["__interrupt__"]
    state = invoke(graph, Command(resume=answer(question, approved=True, by="dana")), config)
    assert shop.done == [("refund", 80), ("refund", 500)] and state["messages"][-1].text == "Done."


def test_a_contract_that_governs_the_end_needs_someone_to_report_it(coder):
    engine, edit = coder
    with pytest.raises(aura.AuraError, match="governs `end`"):
        react(engine, [edit], ("edit", {"text": BROKEN}), has_turns=False).invoke(say("Fix add."), thread())
