"""The repaired graph. `booking.aura` is what `aura import langgraph booking.py:graph` prints for it."""

from typing import Literal

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph
from travel import Request, Trip, announce, charge_card, find_flight, find_hotel, give_up, quote, reserve

from aura.langgraph import session_of


def after_reserve(state: Trip, config: RunnableConfig) -> Literal["charge_card", "reserve", "give_up"]:
    if state["reserved"]:
        return "charge_card"
    # The contract counts the tries. If this router did not ask, the fourth would be denied.
    return "reserve" if "reserve" in session_of(config).open_steps() else "give_up"


graph = StateGraph(Trip, input_schema=Request)
graph.add_node(find_flight).add_node(find_hotel).add_node(quote)
graph.add_node(reserve).add_node(charge_card).add_node(announce).add_node(give_up)
graph.add_edge(START, "find_flight").add_edge(START, "find_hotel")
graph.add_edge(["find_flight", "find_hotel"], "quote").add_edge("quote", "reserve")
graph.add_conditional_edges("reserve", after_reserve)
graph.add_edge("charge_card", "announce").add_edge("announce", END).add_edge("give_up", END)
