"""The state and the steps of a travel booking. The supplier and the bank are stand-ins."""

from typing import TypedDict

import aura

SOLD_OUT = "Atlantis"
charges: list[int] = []


class Request(TypedDict):
    booking_id: str
    traveller: str
    city: str


class Trip(Request):
    flight_price: int
    hotel_price: int
    total: int
    reserved: bool
    itinerary: str
    receipt: str
    message: str


@aura.step(reads=["city"], writes=["flight_price"], pure=True)
def find_flight(state: Trip) -> dict[str, int]:
    return {"flight_price": 40 * len(state["city"])}


@aura.step(reads=["city"], writes=["hotel_price"], pure=True)
def find_hotel(state: Trip) -> dict[str, int]:
    return {"hotel_price": 25 * len(state["city"])}


@aura.step(reads=["flight_price", "hotel_price"], writes=["total"], pure=True)
def quote(state: Trip) -> dict[str, int]:
    return {"total": state["flight_price"] + state["hotel_price"]}


@aura.step(reads=["booking_id", "city"], writes=["reserved", "itinerary"], idempotent_by="booking_id")
def reserve(state: Trip) -> dict[str, bool | str]:
    return {"reserved": state["city"] != SOLD_OUT, "itinerary": f"{state['city']} ({state['booking_id']})"}


@aura.step(reads=["booking_id", "total"], writes=["receipt"], effects=["billable"])
def charge_card(state: Trip) -> dict[str, str]:
    charges.append(state["total"])
    return {"receipt": f"{state['booking_id']}-{len(charges)}"}


@aura.step(reads=["traveller", "itinerary"], writes=["message"], pure=True)
def announce(state: Trip) -> dict[str, str]:
    return {"message": f"{state['traveller']}, you are going to {state['itinerary']}."}


@aura.step(reads=["traveller"], writes=["message"], pure=True)
def give_up(state: Trip) -> dict[str, str]:
    return {"message": f"Sorry, {state['traveller']}: it is sold out, and you have not been charged."}
