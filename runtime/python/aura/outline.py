"""What adapters have to know of a contract."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Signature:
    """The fields of a node's arguments and result."""

    parameters: tuple[str, ...] | None = None
    """`None` where the arguments are `json`."""
    closed: bool = False
    result_fields: tuple[str, ...] = ()
    returns_text: bool = False


@dataclass(frozen=True)
class Outline:
    """A contract's nodes, and the events that it needs."""

    nodes: Mapping[str, Signature]
    governs_end: bool
    reads_said: bool

    @classmethod
    def read(cls, answer: Mapping[str, Any]) -> Self:
        """Reads an answer of `GET /v1/nodes`."""
        nodes = {
            name: Signature(
                parameters=None if node["args"] is None else tuple(node["args"]["fields"]),
                closed=bool(node["args"] and node["args"]["closed"]),
                result_fields=tuple(node["result"]["fields"]) if node["result"] else (),
                returns_text=node["returns_text"],
            )
            for name, node in answer["nodes"].items()
        }
        return cls(nodes, answer["governs_end"], answer["reads_said"])
