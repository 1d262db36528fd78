"""Seeded random graphs: the contract of an imported graph allows every run that LangGraph makes of it."""

import operator
import os
import random
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send

import aura
from aura.langgraph import guard_graph
from aura.testing import policy_of

RUNS, LIMIT = 6, 9


class State(TypedDict):
    run: int
    log: Annotated[list[str], operator.add]


def dice(name, state):
    return random.Random(f"{name} {state['run']} {len(state['log'])}")


def node(name):
    return lambda state: {"log": [name]}


def jumper(name, targets):
    return lambda state: Command(update={"log": [name]}, goto=dice(name, state).choice(targets))


def one_of(name, targets):
    return lambda state: dice(name, state).choice(targets)


def some_of(name, targets):
    return lambda state: [to for to in targets if dice(name + to, state).random() < 0.6]


def sender(name, to):
    return lambda state: [Send(to, {**state, "run": state["run"] + at}) for at in range(dice(name, state).randrange(4))]


def generate(seed):
    """Each node is reachable and has a way forward, which may be the end."""
    chance, builder = random.Random(seed), StateGraph(State)
    names = [f"n{at}" for at in range(chance.randint(4, 7))]
    parents = {name: chance.choice([START, *names[:at]][-3:]) for at, name in enumerate(names)}
    for at, name in enumerate(names):
        later, defer = [*names[at + 1 :], END], chance.random() < 0.1
        forward = [to for to in later if parents.get(to) == name] or [chance.choice(later)]
        targets = sorted({*forward, chance.choice(later), chance.choice(names)})
        kind = chance.choice(["plain", "plain", "one", "one", "jump", "some", "send"])
        if kind == "jump":
            builder.add_node(name, jumper(name, targets), destinations=tuple(targets), defer=defer)
            continue
        builder.add_node(name, node(name), defer=defer)
        if kind in ("one", "some"):
            builder.add_conditional_edges(name, (one_of if kind == "one" else some_of)(name, targets), targets)
            continue
        if kind == "send" and forward != [END]:
            builder.add_conditional_edges(name, sender(name, forward[0]), [forward.pop(0)])
        for to in forward:
            builder.add_edge(name, to)
    for name in (name for name in names if parents[name] == START):
        builder.add_edge(START, name)
    if chance.random() < 0.3:
        *sources, to = sorted(chance.sample(names, 3))
        builder.add_edge(sources, to)
    return builder


def steps(graph, run):
    log = []
    # One task at a time, so that the order within a round is the same in every run of the test.
    config = {"configurable": {"thread_id": run}, "recursion_limit": LIMIT, "max_concurrency": 1}
    try:
        for state in graph.stream({"run": run}, config, stream_mode="values"):
            log = state["log"]
    except GraphRecursionError:
        pass
    return log


@pytest.mark.parametrize("seed", range(int(os.environ.get("AURA_GRAPHS", "12"))))
def test_no_honest_run_is_denied(engine_for, seed):
    builder = generate(seed)
    policy = policy_of(builder.compile().with_config(recursion_limit=LIMIT) if seed % 2 else builder)
    guarded = guard_graph(engine_for(policy, hold=0), builder.compile(InMemorySaver()))
    for run in range(RUNS):
        expected = steps(builder.compile(), run)
        try:
            assert steps(guarded, run) == expected
        except aura.Denied as denied:
            pytest.fail(f"{denied}\n{' '.join(expected)}\n{policy[policy.rindex('workflow') :]}", pytrace=False)
