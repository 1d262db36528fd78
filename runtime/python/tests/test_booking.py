"""The worked example in policies/booking."""

import importlib
import sys

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from support import REPOSITORY, thread

import aura
from aura import command
from aura.langgraph import guard_graph
from aura.testing import check

FOLDER = REPOSITORY / "policies/booking"


def imported(name):
    return command.output("import", "langgraph", f"{FOLDER / name}.py:graph", "--python", sys.executable)


@pytest.fixture
def booking(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    importlib.import_module("travel").charges.clear()
    return importlib.import_module("booking")


def request(city):
    return {"booking_id": "B7", "traveller": "Ada", "city": city}


def test_the_faulty_graph_shows_its_three_faults(tmp_path):
    (tmp_path / "faulty.aura").write_text(imported("faulty"))
    found = {finding.code: finding.message for finding in check(tmp_path / "faulty.aura").findings}
    assert found.keys() == {"unbounded_loop", "repeatable_effect", "unsafe_reentry", "read_before_write"}
    assert "`charge_card`" in found["repeatable_effect"] and "`itinerary`" in found["read_before_write"]


def test_the_repaired_graph_is_the_policy_beside_it_and_is_clean():
    assert imported("booking") == (FOLDER / "booking.aura").read_text()
    check(FOLDER / "booking.aura").assert_clean()


def test_it_books_or_gives_up_and_charges_once(booking, aura_engine):
    graph = guard_graph(aura_engine(FOLDER / "booking.aura"), booking.graph.compile(InMemorySaver()))
    config = thread()
    steps = [step for update in graph.stream(request("Atlantis"), config) for step in update]
    assert steps[3:] == ["reserve", "reserve", "reserve", "give_up"]
    assert graph.invoke(request("Oslo"), config)["message"] == "Ada, you are going to Oslo (B7)."
    assert sys.modules["travel"].charges == [260]


def test_the_bound_holds_against_a_router_that_never_gives_up(booking, aura_engine, monkeypatch):
    monkeypatch.setattr(aura.Session, "open_steps", lambda session: ("reserve",))
    graph, steps = guard_graph(aura_engine(FOLDER / "booking.aura"), booking.graph.compile()), []
    with pytest.raises(aura.Denied, match="flow"):
        for update in graph.stream(request("Atlantis")):
            steps += update
    assert steps.count("reserve") == 3 and sys.modules["travel"].charges == []
