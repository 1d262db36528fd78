"""What adapters have to know of a contract."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self


@dataclass(frozen=True)
class Signature:
    """The fields of a node's arguments and result."""

    parameters: tuple[str, ...] | None = None
    """`None` where the arguments are `json`."""
    closed: bool = False
    result_fields: tuple[str, ...] = ()
    returns_text: bool = False
    within: Mapping[str, "Signature"] = field(default_factory=dict)
    """By parameter, the fields of the records that it holds."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """By parameter, what rules read in place of `None`."""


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
            name: replace(
                _record(node["args"]),
                result_fields=tuple(node["result"]["fields"]) if node["result"] else (),
                returns_text=node["returns_text"],
            )
            for name, node in answer["nodes"].items()
        }
        return cls(nodes, answer["governs_end"], answer["reads_said"])


@dataclass(frozen=True)
class Standing:
    """Where a session stands in the flows and the workflow."""

    open_steps: tuple[str, ...]
    under_way: bool

    @classmethod
    def read(cls, answer: Mapping[str, Any]) -> Self:
        """Reads an answer of `GET /v1/steps`."""
        return cls(tuple(answer["open_steps"]), answer["under_way"])


def _record(record: Mapping[str, Any] | None) -> Signature:
    if record is None:
        return Signature()
    within = {name: _record(inner) for name, inner in record["within"].items()}
    return Signature(tuple(record["fields"]), record["closed"], within=within, defaults=record.get("defaults", {}))
