"""`aura import langgraph`."""

import functools
import sys
from typing import Annotated, Literal, NotRequired, TypedDict

import pytest
from langchain_core.runnables import RunnableBranch, RunnableLambda, RunnableParallel
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.types import Command, Send
from support import Scripted

import aura
from aura import command
from aura.extract import ExtractError, describe
from aura.testing import check_graph, policy_of

KEY = "page"


class State(TypedDict):
    url: str
    page: str
    hint: NotRequired[str]
    mood: Literal["up", "down"] | None
    messages: Annotated[list, add_messages]


def alone(node):
    return StateGraph(State).add_node("a", node).add_edge(START, "a").add_edge("a", END)


def helper(limit, given):
    return {KEY: given["url"][:limit]}


def by_variable(state):
    update = {"page": state["url"]}
    if "hint" in state:
        update["mood"] = "up"
    return update


async def by_command(state):
    return Command(update={"page": state.get("url")})


class Callable:
    def __call__(self, state):
        return helper(5, state)


@pytest.mark.parametrize(
    ("node", "reads", "writes", "notes"),
    [
        (by_variable, ["hint", "url"], ["mood", "page"], 0),
        (by_command, ["url"], ["page"], 0),
        (Callable(), ["url"], ["page"], 0),
        (functools.partial(by_command), ["url"], ["page"], 0),
        (lambda state: {**state, "page": state["url"]}, ["url"], ["page"], 2),
        (lambda state: {"pgae": 1}, [], [], 1),
        (eval("lambda state: {'page': 1}"), [], [], 2),
    ],
)
def test_what_is_inferred_is_marked_and_what_is_unseen_is_said(node, reads, writes, notes):
    (found,) = describe(alone(node), "g")["nodes"]
    assert (found["inferred_reads"], found["inferred_writes"], len(found["notes"])) == (reads, writes, notes)
    assert "reads" not in found and "writes" not in found


def test_built_and_compiled_graphs_give_one_policy():
    policy = policy_of(alone(by_variable))
    assert policy == policy_of(alone(by_variable).compile())
    for line in (
        "input url: string",
        "hint: string?",
        'mood: "up" | "down"?',
        "merged by add_messages",
        "inferred reads hint, url",
    ):
        assert line in policy


def test_a_graph_that_would_not_compile_is_checked():
    builder = alone(by_variable).add_node("lost", by_variable).add_edge("a", "missing")
    assert {"undefined_node", "unreachable"} <= check_graph(builder).codes


def test_parallel_writes_conflict():
    assert "write_conflict" in check_graph(alone(by_variable).add_node(by_command).add_edge(START, "by_command")).codes


def test_a_label_follows_a_payload(tmp_path):
    def spread(state):
        return [Send("post", {"line": line}) for line in state["page"].splitlines()]

    builder = alone(by_variable).add_node("post", lambda payload: print(payload["line"]))
    (tmp_path / "facts.toml").write_text('state.page.taints = ["untrusted"]\nnodes.post.effects = ["outbound"]')
    report = check_graph(builder.add_conditional_edges("a", spread, ["post"]), facts=tmp_path / "facts.toml")
    assert "tainted_state" in report.codes


def test_a_chain_is_a_graph():
    first, second, spare = (RunnableLambda(lambda _: 1 / 0, name=name) for name in ("first", "second", "spare"))
    model = Scripted(turns=[]).with_retry(stop_after_attempt=3).with_fallbacks([spare])
    chain = RunnableParallel(a=first, b=second) | RunnableBranch((bool, model), first.map())
    policy = policy_of(chain)
    for line in (
        "join first, second -> joined",
        "branch -> Scripted, map",
        "map -> each first_2",
        "Scripted -> spare on failure",
    ):
        assert line in policy
    assert "retries 2" in policy and "attests remote" in policy
    assert check_graph(chain).codes == {"unsafe_reentry"}


MODULE = """
from typing import TypedDict
from langgraph.graph import StateGraph

print("noise")
class State(TypedDict):
    page: str
def fetch(state): raise SystemExit("it ran")
def send(state): raise SystemExit("it ran")
def route(state): raise SystemExit("it ran")
graph = StateGraph(State).add_node(fetch).add_node(send).set_entry_point("fetch").add_conditional_edges("fetch", route)
"""


@pytest.fixture
def importer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flow.py").write_text(MODULE)
    return lambda target="flow:graph": command.run("import", "langgraph", target, "--python", sys.executable)


def test_the_command_runs_no_node_and_reads_the_file_beside(importer, tmp_path):
    unseen = importer()
    assert "The targets of `route` could not be seen" in unseen.stderr and "noise" not in unseen.stdout
    facts = '[state.page]\ntaints = ["untrusted"]\n[nodes.fetch]\nroutes = ["send", "END"]\n[nodes.send]\neffects = ["outbound"]\n'
    (tmp_path / "flow.facts.toml").write_text(facts, encoding="utf-8-sig", newline="\r\n")
    stated = importer("flow.py:graph")
    assert "could not be seen" not in stated.stderr
    assert all(part in stated.stdout for part in ("taints untrusted", "@outbound", "fetch -> send, end"))


@pytest.mark.parametrize(
    ("target", "cause"), [("flow", "MODULE:GRAPH"), ("none:graph", "No module"), ("flow:none", "none")]
)
def test_a_wrong_target_says_why(importer, target, cause):
    finished = importer(target)
    assert (finished.returncode, finished.stdout) == (2, "") and cause in finished.stderr


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ("version = 2", "version 2"),
        ("[nodes.b]", "node `b`"),
        ("[state.pgae]", "key `pgae`"),
        ("[nodes.a]\neffect = []", "no setting `effect`"),
        ('[nodes.a]\nreads = "url"', "list of names"),
        ("[nodes.a]\nat_most = { b = 1 }", "no edge"),
        ("[nodes", "TOML"),
    ],
)
def test_a_mistake_in_the_facts_is_refused(tmp_path, facts, cause):
    (tmp_path / "facts.toml").write_text(facts)
    with pytest.raises(ExtractError, match=cause):
        describe(alone(by_variable), "g", tmp_path / "facts.toml")


def test_a_mistake_in_the_decorator_is_refused():
    with pytest.raises(ExtractError, match="list of names"):
        aura.step(reads="url")
