"""A sidecar that misbehaves, values and tools that do, and a process that forks."""

import functools
import http.server
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langgraph.graph import START, MessagesState, StateGraph
from support import SECRET, TOKEN, Scripted, mail, say, thread

import aura
from aura.langchain import AuraMiddleware
from aura.langgraph import guard_graph


@pytest.fixture
def impostor():
    """A client of a server that gives one answer to everything, or none if that is `None`."""
    done = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if server.answer is None:
                done.wait()
            elif server.answer == TRICKLE:
                with suppress(OSError):
                    self.wfile.write(TRICKLE)
                    while not done.wait(0.001):
                        self.wfile.write(b" ")
            else:
                self.wfile.write(server.answer)

        do_POST = do_GET

    def client(answer):
        server.answer = answer
        timeout = 0.05 if answer in (None, TRICKLE) else 60
        return aura.Client(f"http://127.0.0.1:{server.server_port}", token=TOKEN, timeout=timeout)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield client
        done.set()
        server.shutdown()


OK = b"HTTP/1.0 200 OK\r\n\r\n"
TRICKLE = OK + b'{"verdict":"allow"}'
"""White space follows it for ever."""


@pytest.mark.parametrize(
    "answer",
    [
        None,
        TRICKLE,
        b"allow",
        OK + b"<html>",
        OK + b"{}",
        OK + b'{"verdict":true,"nodes":[],"open_steps":[]}',
        OK + b'{"verdict":"ask","approval":"granted","nodes":{"a":1},"open_steps":1}',
        OK + b'{"verdict":"allow","rules":1}',
        b'HTTP/1.0 200 OK\r\nContent-Length: 99\r\n\r\n{"verdict":"allow"}',
        b'HTTP/1.0 307 Moved\r\nLocation: /\r\n\r\n{"verdict":"allow"}',
    ],
)
def test_what_is_no_decision_denies(impostor, shop, answer):
    client = impostor(answer)
    assert client.session().call(*mail("a@b.example")).rules == ("unavailable",)
    model = Scripted(turns=[mail("a@b.example"), "Done."])
    agent = create_agent(model, shop.tools, middleware=[AuraMiddleware(client)])
    graph = StateGraph(MessagesState).add_node("a", shop.done.append).add_edge(START, "a").compile()
    for guarded in (agent, guard_graph(client, graph)):
        with pytest.raises(aura.Denied, match="unavailable"):
            guarded.invoke(say("Go."), thread())
    assert shop.done == []


FORK = """
import aura, os, signal, sys
inherited = aura.Engine(sys.argv[1], store="kept.db")
if os.fork() == 0:
    signal.alarm(300)
    try:
        aura.Engine(sys.argv[1], store="./kept.db")
    except aura.AuraError as error:
        print(error)
    # Another contract, so that no machine code is cached.
    print(aura.Engine("other.aura", store="own.db").session().call("a").verdict, flush=True)
    os._exit(0)
os.wait()
"""


def test_a_forked_child_can_make_an_engine_but_not_on_its_parents_file(contract, tmp_path):
    (tmp_path / "other.aura").write_text("policy other node a() node b()")
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    lines = subprocess.check_output([sys.executable, "-c", FORK, contract], cwd=tmp_path, env=environment, text=True)
    refusal, verdict = lines.splitlines()
    assert "forked" in refusal and verdict == "allow"


@pytest.fixture
def alone(engine_for):
    rules = "require alone: not running work require few: count(started work) < 3"
    return engine_for(f"policy p node work(..) {{ {rules} }}", hold=0).session()


class Unprintable(Exception):
    def __str__(self):
        raise OSError(SECRET)


def cyclic():
    value = []
    value += [value, value]
    return value


@pytest.mark.parametrize(
    "make",
    [
        cyclic,
        lambda: functools.reduce(lambda inner, _: [inner], range(100_000), []),
        lambda: ["x" * (1 << 20)] * 100_000,
        lambda: functools.reduce(lambda inner, _: [inner, {"a": inner}], range(60), []),
        lambda: 10**5000,
        lambda: (word for word in [SECRET]),
        lambda: {"rows": iter([SECRET])},
        Unprintable,
    ],
    ids=["cyclic", "deep", "large", "doubling", "digits", "generator", "cursor", "unprintable"],
)
def test_a_value_that_rules_cannot_see_is_denied_and_leaves_nothing_running(alone, make):
    assert alone.call("work", {"value": make()}).rules == ("arguments",)
    with pytest.raises(aura.Denied, match="result_type") as denied:
        alone.run("work", {}, make)
    assert SECRET not in str(denied.value) and alone.call("work")


@pytest.mark.parametrize(("error", "raised"), [(Unprintable, aura.Denied), (KeyboardInterrupt, KeyboardInterrupt)])
def test_a_call_that_is_broken_off_still_counts_and_does_not_stay_running(alone, error, raised):
    def work():
        raise error

    for _ in range(3):
        with pytest.raises(raised):
            alone.run("work", {}, work)
    assert alone.call("work").rules == ("few",)


def test_an_oversize_message_is_refused_and_the_session_goes_on(alone):
    with pytest.raises(ValueError, match="64 MB"):
        alone.user("x" * (64 << 20))
    assert alone.call("work")


def test_half_a_character_is_denied_in_an_argument_and_passes_anywhere_in_a_result(alone):
    assert alone.call("work", {"value": "\ud83d"}).rules == ("arguments",)
    assert alone.run("work", {}, lambda: {"\ud83d": Path("\udcff")})


def test_a_result_that_waits_behind_an_unsent_event_leaves_nothing_running(alone, monkeypatch):
    def down(*_):
        raise aura.Unavailable("down")

    call = alone.call("work")
    with monkeypatch.context() as patch:
        patch.setattr(alone.guard, "_submit", down)
        alone.user("Hurry.")
        assert alone.result(call, "done").rules == ("unavailable",)
    assert alone.call("work")
