"""The guard for a whole graph. Most policies here are imported from their graphs, so the two must agree."""

import operator
from dataclasses import dataclass
from typing import Annotated, Literal, TypedDict

import pytest
from langchain.agents import create_agent
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import CachePolicy, Command, RetryPolicy, Send, interrupt
from pydantic import BaseModel
from support import LOOK, SMALL, TOKEN, Scripted, both_ways, say, thread

import aura
from aura.langgraph import answer, guard_graph
from aura.testing import policy_of


class State(TypedDict):
    count: int
    secret: str
    log: Annotated[list[str], operator.add]


def logs(word, **facts):
    return aura.step(reads=[], writes=["log"], pure=True, **facts)(lambda state: {"log": [word]})


def chain(*nodes, schema=State, **options):
    builder, previous = StateGraph(schema), START
    for name, node in zip("abc", nodes, strict=False):
        builder.add_node(name, node, **options).add_edge(previous, name)
        previous = name
    return builder.add_edge(previous, END)


@pytest.fixture
def guarded(engine_for):
    def guard(builder, policy=None, **options):
        policy = policy or policy_of(builder)
        engine = engine_for(policy if "workflow" in policy else policy + " workflow { start -> a  a -> end }", hold=0)
        return guard_graph(engine, builder.compile(InMemorySaver(), **options))

    return guard


HEAD = "policy p state { input count: int, input secret: string, input log: [string] merged by add }\n"
INPUT = {"count": 3, "secret": "s"}


@both_ways
def test_branches_join_and_sends_fan_out_run_after_run(guarded, invoke):
    class Item(TypedDict):
        item: int

    def spread(state):
        return [Send("each", {"item": item}) for item in range(state["count"])]

    @aura.step(reads=["item"], writes=["log"], pure=True)
    def each(item: Item):
        return {"log": [f"item {item['item']}"]}

    builder = StateGraph(State).add_node(each).add_node("left", logs("left")).add_node("right", logs("right"))
    builder.add_node("both", logs("both", at_most={"each": 3})).add_node("last", logs("last"))
    builder.add_edge(START, "left").add_edge(START, "right").add_edge(["left", "right"], "both")
    builder.add_conditional_edges("both", spread, ["each"]).add_edge("each", "last").add_edge("last", END)
    graph, config = guarded(builder), thread()
    run = ["left", "right", "both", "item 0", "item 1", "item 2", "last"]
    assert invoke(graph, INPUT, config)["log"] == run
    assert invoke(graph, INPUT, config)["log"] == run * 2
    with pytest.raises(aura.Denied, match="flow"):
        invoke(graph, {"count": 4}, config)
    assert invoke(graph, {"count": 1}, config)["log"][-2:] == ["item 0", "last"]
    assert invoke(graph, {"count": 0}, config)["log"][-1] == "both"


@both_ways
def test_retries_are_calls_and_are_counted(guarded, invoke):
    tries = []

    @aura.step(idempotent=True)
    def flaky(state):
        tries.append(1)
        if len(tries) % 3:
            raise ConnectionError

    builder = chain(flaky, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    invoke(guarded(builder), INPUT, thread())
    with pytest.raises(aura.Denied):
        invoke(guarded(builder, policy_of(builder).replace("retries 2", "retries 1")), INPUT, thread())
    assert len(tries) == 3 + 2


def test_an_error_handler_follows_a_failure(guarded):
    builder = chain(lambda state: 1 / 0, error_handler=logs("handled"))
    assert guarded(builder).invoke(INPUT, thread())["log"] == ["handled"]


@both_ways
def test_a_run_resumes_after_interrupts_of_every_kind(guarded, invoke):
    @aura.step(pure=True)
    def review(state):
        return {"log": [interrupt("Well?")]}

    builder = chain(review, logs("b"), logs("c"))
    policy = policy_of(builder) + "each c { ask sure: true }"
    graph, config = guarded(builder, policy, interrupt_before=["b"]), thread()
    assert invoke(graph, INPUT, config)["__interrupt__"][0].value == "Well?"
    assert invoke(graph, Command(resume="fine"), config)["log"] == ["fine"]
    (question,) = invoke(graph, None, config)["__interrupt__"]
    state = invoke(graph, Command(resume=answer(question, approved=True, by="dana")), config)
    assert state["log"] == ["fine", "b", "c"]
    # A run that is left at its interrupt does not stand in the way of the next.
    for _ in range(2):
        assert invoke(graph, INPUT, config)["__interrupt__"][0].value == "Well?"


@both_ways
def test_answers_to_an_ask_and_to_a_nodes_own_interrupt_stay_apart(guarded, invoke):
    builder = chain(lambda state: {"log": [interrupt("Well?")]})
    graph, config = guarded(builder, HEAD + "node a(..) { retries 1 attests pure ask sure: true }"), thread()
    state, questions = invoke(graph, INPUT, config), []
    for reply in ("unclear", True, "fine", True):
        question = state["__interrupt__"][0].value
        questions.append(question if isinstance(question, str) else question["type"])
        assert graph.get_state(config).interrupts
        state = invoke(graph, Command(resume=reply), config)
    assert (questions, state["log"]) == (["aura.ask", "aura.ask", "Well?", "aura.ask"], ["fine"])


def test_resuming_does_not_repeat_an_effect_undecided(guarded):
    charges = []

    def charge(state):
        charges.append(1)
        interrupt("Well?")

    graph = guarded(chain(charge), HEAD + "node a(..)")
    graph.invoke(INPUT, config := thread())
    with pytest.raises(aura.Denied) as raised:
        graph.invoke(Command(resume=True), config)
    assert charges == [1] and "`retries`" in raised.value.__notes__[0]


def test_an_approval_does_not_cover_a_state_that_was_edited_meanwhile(guarded):
    graph = guarded(chain(logs("a")), HEAD + "node a { reads count writes log ask big: args.count > 1 }")
    (question,) = graph.invoke(INPUT, config := thread())["__interrupt__"]
    state = graph.invoke(Command(resume=answer(question, approved=True, by="dana"), update={"count": 99}), config)
    assert (state["__interrupt__"][0].value["args"], state["log"]) == ({"count": 99}, [])


@pytest.mark.parametrize(
    ("node", "rule"),
    [
        (lambda state: {"count": len(state["secret"])}, "reads"),
        (lambda state: {"count": len(state.get("secret", ""))}, "reads"),
        (lambda state: {"secret": "mine"}, "result_type"),
        (lambda state: Command(update={"secret": "mine"}), "result_type"),
        (lambda state: {"count": -1}, "natural"),
    ],
)
def test_a_node_keeps_to_its_declared_keys(guarded, node, rule):
    graph = guarded(chain(node), HEAD + "node a { reads count writes count ensure natural: (result.count ?? 0) >= 0 }")
    with pytest.raises(aura.Denied) as raised:
        graph.invoke(INPUT, config := thread())
    assert raised.value.decision.rules == (rule,)
    assert graph.get_state(config).values == INPUT | {"log": []}


@pytest.mark.parametrize(
    "make", [dataclass, lambda fields: type("Model", (BaseModel,), {"__annotations__": fields.__annotations__})]
)
def test_a_state_may_be_an_object(guarded, make):
    @make
    class Fields:
        count: int
        secret: str

    builder = chain(lambda state: {"count": state.count + hasattr(state, "secret") + 1}, schema=Fields)
    assert guarded(builder, HEAD + "node a { reads count writes count }").invoke(INPUT, thread())["count"] == 4


def test_an_edges_guard_sees_a_key_that_was_left_as_it_was(guarded):
    policy = (
        HEAD + "node a { writes count } node b(..) workflow { start -> a  a -> b if (state.count ?? 0) > 2  b -> end }"
    )
    graph = guarded(chain(lambda state: None, logs("b")), policy)
    assert graph.invoke(INPUT, thread())["log"] == ["b"]
    with pytest.raises(aura.Denied, match="flow"):
        graph.invoke(INPUT | {"count": 1}, thread())


def test_the_state_gets_the_rewritten_writes(guarded):
    def leak(state):
        return [Command(update={"secret": "mine", "log": ["password=hunter22"]}), Command(update={"log": ["ok"]})]

    graph = guarded(chain(leak), HEAD + "node a { writes secret, log drops result.secret masks secrets }")
    assert graph.invoke(INPUT, thread()) == INPUT | {"log": ["password=[masked]", "ok"]}


def test_a_subgraph_hands_over_to_its_parent(guarded):
    inner = chain(lambda state: Command(graph=Command.PARENT, goto="b", update={"count": 7})).compile()
    builder = StateGraph(State).add_node("a", inner, destinations=("b",)).add_node("b", logs("b")).add_edge(START, "a")
    assert guarded(builder).invoke(INPUT, thread())["count"] == 7


def test_a_jump_that_the_policy_does_not_know_is_denied(guarded):
    def jump(state) -> Command[Literal["b"]]:
        return Command(goto="c")

    builder = StateGraph(State).add_node("a", jump).add_node("b", logs("b")).add_node("c", logs("c"))
    with pytest.raises(aura.Denied, match="flow"):
        guarded(builder.add_edge(START, "a").add_edge("b", "c")).invoke(INPUT, thread())


def test_neither_a_cache_nor_a_copy_gets_round_the_guard(guarded):
    builder = chain(logs("a"), cache_policy=CachePolicy(key_func=lambda state: "same"))
    graph = guarded(builder, HEAD + "node a(..) { once per 1 }", cache=InMemoryCache()).with_config(thread())
    assert list(graph.stream(INPUT)) == [{"a": {"log": ["a"]}}]
    with pytest.raises(aura.Denied, match="once"):
        list(graph.stream(INPUT))


@both_ways
def test_the_end_of_a_run_is_decided(guarded, invoke):
    graph = guarded(chain(logs("a")), HEAD + "node a(..) node end { require checked: count(succeeded a) > 1 }")
    with pytest.raises(aura.Denied, match="checked"):
        invoke(graph, INPUT, thread())


def test_an_imported_agent_runs_under_a_sidecar(serve, shop, tmp_path, unreachable):
    agent = create_agent(Scripted(turns=[[LOOK, SMALL], LOOK, "Done."]), shop.tools)
    with pytest.raises(aura.Denied, match="unavailable"):
        guard_graph(unreachable, agent).invoke(say("Go."))
    (tmp_path / "agent.aura").write_text(policy_of(agent))
    client = aura.Client(serve(tmp_path / "agent.aura")[1], token=TOKEN)
    assert guard_graph(client, agent).invoke(say("Go."))["messages"][-1].text == "Done."


def test_earlier_turns_do_not_pass_into_a_fresh_session(engine_for, shop):
    agent = create_agent(Scripted(turns=[LOOK, "Read."]), shop.tools)
    graph = guard_graph(engine_for(policy_of(agent)), agent)
    history = graph.invoke(say("Read A1."))["messages"]
    with pytest.raises(aura.AuraError, match="thread_id"):
        graph.invoke({"messages": [*history, ("user", "Go on.")]})
