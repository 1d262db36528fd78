"""The booking graph, with three faults for `aura import langgraph faulty.py:graph` and `aura check` to find."""

from typing import Literal

from langgraph.graph import START, StateGraph
from travel import Request, Trip, announce, charge_card, find_flight, find_hotel, quote, reserve


def after_reserve(state: Trip) -> Literal["__end__", "charge_card"]:
    return "__end__" if state["reserved"] else "charge_card"


graph = StateGraph(Trip, input_schema=Request)
graph.add_node(find_flight).add_node(find_hotel).add_node(quote)
graph.add_node(announce).add_node(charge_card).add_node(reserve)
graph.add_edge(START, "find_flight").add_edge(START, "find_hotel")
graph.add_edge(["find_flight", "find_hotel"], "quote")
graph.add_edge("quote", "announce")  # It reads the itinerary, which `reserve` has yet to write.
graph.add_edge("announce", "charge_card").add_edge("charge_card", "reserve")
graph.add_conditional_edges("reserve", after_reserve)  # It tries for ever, and charges each time.
