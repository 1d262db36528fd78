"""Graphs in the shapes that LangGraph's guides teach. Each is imported, and must run guarded just as it does bare."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, TypedDict

import pytest
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph, add_messages
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, RetryPolicy, Send, interrupt
from pydantic import BaseModel
from support import LOOK, SMALL, Scripted, Shop, both_ways, say, thread

import aura
from aura.langgraph import guard_graph
from aura.testing import policy_of

GRAPHS = []


def tutorial(*inputs):
    def register(build):
        GRAPHS.append(pytest.param(build, inputs, id=build.__name__))
        return build

    return register


class Log(TypedDict):
    log: Annotated[list, operator.add]
    which: list[str]


def logging(*names, schema=Log, **options):
    builder = StateGraph(schema)
    for name in names:
        builder.add_node(name, lambda state, name=name: {"log": [name]}, **options.get(name, {}))
    return builder


def wired(builder, *paths):
    for path in paths:
        names = [{"^": START, "$": END}.get(name, name) for name in path.split()]
        for at in range(1, len(names)):
            builder.add_edge(names[at - 1], names[at])
    return builder


@tutorial(say("Refund A1."), say("Thanks."))
def react():
    model = Scripted(turns=[[LOOK, SMALL], LOOK, "Done.", "Welcome."])
    builder = StateGraph(MessagesState).add_node("tools", ToolNode(Shop().tools))
    builder.add_node("chatbot", lambda state: {"messages": [model.invoke(state["messages"])]})
    return wired(builder, "^ chatbot", "tools chatbot").add_conditional_edges("chatbot", tools_condition)


@tutorial(say("Plot it."), say("Again."))
def supervisor():
    def boss(state: MessagesState) -> Command[Literal["researcher", "coder", "__end__"]]:
        return Command(goto={None: "researcher", "researcher": "coder", "coder": END}[state["messages"][-1].name])

    def worker(name):
        def work(state: MessagesState) -> Command[Literal["boss"]]:
            return Command(update={"messages": [HumanMessage("Done.", name=name)]}, goto="boss")

        return work

    builder = StateGraph(MessagesState).add_node(boss).add_edge(START, "boss")
    return builder.add_node("researcher", worker("researcher")).add_node("coder", worker("coder"))


@tutorial({"which": ["b"]}, {"which": []})
def a_command_that_may_not_jump():
    def triage(state: Log) -> Command[Literal["b"]]:
        return Command(goto="b") if state["which"] else Command(update={"log": ["nothing to do"]})

    return wired(logging("b").add_node(triage), "^ triage", "b $")


@tutorial({"topic": "animals"}, {"topic": ""})
def map_reduce():
    class Overall(TypedDict):
        topic: str
        subjects: list[str]
        jokes: Annotated[list[str], operator.add]
        best: str

    class Joke(TypedDict):
        subject: str

    def joke(state: Joke):
        return {"jokes": [state["subject"] + "!"]}

    def to_jokes(state: Overall):
        return [Send("joke", {"subject": subject}) for subject in state["subjects"]]

    builder = StateGraph(Overall).add_node("topics", lambda state: {"subjects": list(state["topic"])}).add_node(joke)
    builder.add_node("pick", lambda state: {"best": max(state["jokes"])})
    return wired(builder, "^ topics", "joke pick $").add_conditional_edges("topics", to_jokes, ["joke"])


@tutorial({"which": ["a", "b"]})
def sends_from_a_command_and_from_the_start():
    def plan(state: Log) -> Command[Literal["work"]]:
        return Command(goto=[Send("work", state) for _ in state["which"]])

    builder = wired(logging("work", "sum").add_node(plan), "work sum $")
    return builder.add_conditional_edges(START, lambda state: [Send("plan", state)] * 2, ["plan"])


@tutorial({"log": []})
def sends_within_sends():
    builder = wired(logging("a", "outer", "inner", "z"), "^ a", "inner z $")
    to_outer, to_inner = lambda state: [Send("outer", {})] * 80, lambda state: [Send("inner", {})] * 2
    return builder.add_conditional_edges("a", to_outer, ["outer"]).add_conditional_edges("outer", to_inner, ["inner"])


@tutorial({"log": []})
def an_error_handler_that_jumps():
    builder = logging("next", "undo").add_node("a", lambda state: 1 / 0, error_handler=lambda _: Command(goto="undo"))
    return wired(builder, "^ a next $", "undo $")


@tutorial({"log": []})
def branches_of_unequal_length():
    return wired(logging("a", "b", "b2", "c", "d"), "^ a b b2 d $", "a c d")


@tutorial({"log": []})
def a_deferred_node():
    return wired(logging("a", "b", "b2", "c", "d", d={"defer": True}), "^ a b b2 d $", "a c d")


@tutorial({"log": []})
def a_deferred_branch_beside_one_of_its_length():
    return wired(logging("a", "b", "c", a={"defer": True}), "^ a c $", "^ b c")


@tutorial({"which": ["b", "c"]}, {"which": ["d"]}, {"which": []})
def a_router_that_gives_several():
    def route(state: Log) -> Sequence[str]:
        return state["which"]

    builder = wired(logging("a", "b", "c", "d", "e"), "^ a", "b e $", "c e", "d e")
    return builder.add_conditional_edges("a", route, ["b", "c", "d"])


@tutorial({"log": []})
def parallel_branches_that_each_try_again():
    builder = wired(logging("a", "b", "c", "merge"), "^ a", "^ b", "^ c", "merge $")
    for name, tries in (("a", 1), ("b", 3), ("c", 2)):

        def again(state, name=name, tries=tries):
            return name if state["log"].count(name) < tries else "merge"

        builder.add_conditional_edges(name, again, [name, "merge"])
    return builder


@tutorial({"log": []})
def a_crawl():
    def deeper(state):
        return [Send("visit", {"log": state["log"]}) for _ in range(2)] if len(state["log"]) < 2 else "report"

    return wired(logging("visit", "report"), "^ visit", "report $").add_conditional_edges(
        "visit", deeper, ["visit", "report"]
    )


@tutorial(say("An essay."), say("Another."))
def reflection():
    class State(TypedDict):
        messages: Annotated[list[AnyMessage], add_messages]
        remaining_steps: RemainingSteps

    def should_continue(state: State):
        return END if len(state["messages"]) > 6 or state["remaining_steps"] < 2 else "reflect"

    builder = StateGraph(State).add_node("generate", lambda state: {"messages": AIMessage("Draft.")})
    builder.add_node("reflect", lambda state: {"messages": [HumanMessage("Longer.")]})
    # As in the guide, the router has no path map.
    return wired(builder, "^ generate", "reflect generate").add_conditional_edges("generate", should_continue)


@tutorial({"which": ["b"]}, {"which": []})
def a_router_without_a_map_whose_target_has_another_way_in():
    def route(state):
        if state["which"] and len(state["log"]) < 4:
            return "a"
        return "c"

    return wired(logging("a", "b", "c"), "^ a b", "c $").add_conditional_edges("b", route)


@tutorial({"which": []})
def a_jump_without_an_annotation():
    def b(state):
        return Command(goto="a" if len(state["log"]) < 3 else END)

    return wired(logging("a").add_node(b), "^ a b")


@tutorial({"log": []}, Command(resume="yes"), {"log": []}, Command(resume="no"))
def a_subgraph_with_an_interrupt():
    inner = wired(logging("x").add_node("ask", lambda state: {"log": [interrupt("Well?")]}), "^ x ask $").compile()
    return wired(logging("a").add_node("inner", inner), "^ a inner $")


@tutorial({"log": []}, Command(resume="yes"))
def a_subgraph_that_a_function_calls():
    inner = wired(logging().add_node("ask", lambda state: {"log": [interrupt("Well?")]}), "^ ask $").compile()
    return wired(logging().add_node("call", lambda state: inner.invoke({"log": []})), "^ call $")


@tutorial(say("Ask."), Command(resume="one"), Command(resume="two"))
def a_tool_that_asks_a_person():
    def human_assistance(query: str) -> str:
        """Asks a person."""
        return interrupt(query)

    model = Scripted(turns=[*[("human_assistance", {"query": "Well?"})] * 2, "Done."])
    builder = StateGraph(MessagesState).add_node("tools", ToolNode([human_assistance]))
    builder.add_node("chatbot", lambda state: {"messages": [model.invoke(state["messages"])]})
    return wired(builder, "^ chatbot", "tools chatbot").add_conditional_edges("chatbot", tools_condition)


@tutorial({"log": []}, Command(resume="old"), Command(resume=-1), Command(resume="?"), Command(resume=30))
def asking_until_the_answer_is_valid():
    def get_age(state):
        while not isinstance(age := interrupt("Age?"), int) or age < 0:
            pass
        return {"log": [age]}

    return wired(logging().add_node(get_age), "^ get_age $")


@tutorial({"log": []}, Command(resume=False), Command(resume=False), Command(resume=True))
def approve_or_revise():
    def review(state: Log) -> Command[Literal["write", "publish"]]:
        return Command(goto="publish" if interrupt({"draft": state["log"]}) else "write")

    return wired(logging("write", "publish").add_node(review), "^ write review", "publish $")


@tutorial({"question": "Why?"})
def pydantic_state_with_odd_values():
    class State(BaseModel):
        question: str
        documents: list[Document] = []
        numbers: list = []
        answer: str | None = None

    def retrieve(state: State):
        numbers = [1e300, -1e-30, float("nan"), b"\xff", {1: 2}]
        return {"documents": [Document("Because.", metadata={"score": 0.1 + 0.2})], "numbers": numbers}

    def generate(state: State):
        return {"answer": f"{state.documents[0].page_content} {len(state.numbers)}", "numbers": []}

    return StateGraph(State).add_sequence([retrieve, generate]).add_edge(START, "retrieve")


@tutorial({"query": "q"})
def dataclass_state_with_a_retry_policy():
    @dataclass
    class State:
        query: str
        rows: list[str] = field(default_factory=list)

    failures = [ConnectionError(), ConnectionError()]

    def query(state: State):
        if failures:
            raise failures.pop()
        state.rows = [state.query]
        return state

    policy = RetryPolicy(initial_interval=0, jitter=False)
    return wired(StateGraph(State).add_node(query, retry_policy=policy), "^ query $")


@tutorial({"question": "Hi"})
def private_state_between_nodes():
    Input, Output = TypedDict("Input", {"question": str}), TypedDict("Output", {"answer": str})

    class Private(TypedDict):
        note: str

    class Overall(Input, Output):
        pass

    def think(state: Input) -> Private:
        return {"note": state["question"]}

    def reply(state: Private) -> Output:
        return {"answer": state["note"]}

    builder = StateGraph(Overall, input_schema=Input, output_schema=Output).add_node(think).add_node(reply)
    return wired(builder, "^ think reply $")


@tutorial(*map(say, "abcd"))
def a_chat_that_is_summarised():
    class State(MessagesState):
        summary: str

    def summarise(state: State):
        return {"summary": "So far.", "messages": [RemoveMessage(id=old.id) for old in state["messages"][:-2]]}

    def route(state: State) -> Literal["summarise", END]:
        return "summarise" if len(state["messages"]) > 4 else END

    builder = StateGraph(State).add_node("chat", lambda state: {"messages": ("ai", state.get("summary", "Hi."))})
    return wired(builder.add_node(summarise), "^ chat", "summarise $").add_conditional_edges("chat", route)


def outcome(state):
    shown = {"messages": [message.text for message in state.get("messages", ())]}
    return {**state, **shown, "__interrupt__": [it.value for it in state.get("__interrupt__", ())]}


@both_ways
@pytest.mark.parametrize(("build", "inputs"), GRAPHS)
def test_an_honest_run_is_the_same_under_the_guard(engine_for, invoke, build, inputs):
    bare, config = build().compile(InMemorySaver()), thread()
    guarded = guard_graph(engine_for(policy_of(build())), build().compile(InMemorySaver()))
    for input in inputs:
        assert outcome(invoke(guarded, input, config)) == outcome(invoke(bare, input, config))


@pytest.mark.parametrize(
    ("build", "input", "facts", "node", "calls"),
    [
        (react, say("Go."), "nodes.chatbot.at_most.tools = 1", "tools", 1),
        (reflection, say("Go."), "nodes.generate.at_most.reflect = 2", "reflect", 2),
        (reflection, say("Go."), "max_steps = 3", "generate", 2),
        (supervisor, say("Go."), "nodes.researcher.at_most.boss = 0", "boss", 1),
        (map_reduce, {"topic": "animals"}, "nodes.topics.at_most.joke = 4", "joke", 4),
        (parallel_branches_that_each_try_again, {"log": []}, "nodes.b.at_most.b = 1", "b", 2),
    ],
)
def test_a_bound_stops_the_run(engine_for, tmp_path, build, input, facts, node, calls):
    (tmp_path / "facts.toml").write_text(facts)
    graph = guard_graph(engine_for(policy_of(build(), facts=tmp_path / "facts.toml")), build().compile())
    steps = []
    with pytest.raises(aura.Denied, match="flow"):
        for update in graph.stream(input, {"max_concurrency": 1}):
            steps += update
    assert steps.count(node) == calls


def test_a_subgraph_can_still_be_looked_into(engine_for):
    graph = guard_graph(
        engine_for(policy_of(a_subgraph_with_an_interrupt())), a_subgraph_with_an_interrupt().compile(InMemorySaver())
    )
    graph.invoke({"log": []}, config := thread())
    assert graph.get_state(config, subgraphs=True).tasks[0].state.next == ("ask",)
    assert "inner:ask" in graph.get_graph(xray=True).nodes


@pytest.mark.parametrize("name", ['a" } node b { "', "a\u00e9 // b", "*", "end_", "node", "db_*", "a.b -> c"])
def test_a_name_stays_a_name(engine_for, name):
    State = TypedDict("State", {name + " key": Literal['" | "'], "log": Annotated[list, operator.add]})
    builder = logging(name, schema=State).add_edge(START, name)
    builder.add_conditional_edges(name, lambda state: "\nnode b()", {"\nnode b()": END})
    engine = engine_for(policy_of(builder))
    assert engine.session().open_steps() == ("end", name)
    assert guard_graph(engine, builder.compile()).invoke({})["log"] == [name]
