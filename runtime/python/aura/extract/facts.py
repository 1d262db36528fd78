"""What an author states about nodes and keys, with a decorator or in a file beside the graph."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
Check = tuple[str, Callable[[Any], bool]]

FACTS_VERSION = 1
_ATTRIBUTE = "__aura_facts__"

_NAME: Check = ("a name", lambda value: isinstance(value, str))
_NAMES: Check = ("a list of names", lambda value: isinstance(value, list | tuple) and all(map(_NAME[1], value)))
_FLAG: Check = ("true or false", lambda value: isinstance(value, bool))
_COUNT: Check = ("a whole number", lambda value: type(value) is int and 0 <= value < 2**31)
_TABLE: Check = ("a table", lambda value: isinstance(value, Mapping))
_BOUNDS: Check = ("a table of whole numbers", lambda value: _TABLE[1](value) and all(map(_COUNT[1], value.values())))

_NODE: dict[str, Check] = {
    **dict.fromkeys(["reads", "writes", "effects", "taints", "routes"], _NAMES),
    **dict.fromkeys(["pure", "idempotent", "remote", "deterministic"], _FLAG),
    **dict.fromkeys(["idempotent_by", "compensated_by", "decreasing"], _NAME),
    "at_most": _BOUNDS,
    "retries": _COUNT,
    "seed": ("an integer", lambda value: type(value) is int),
    "temperature": ("a number", lambda value: type(value) in (int, float)),
}
_KEY: dict[str, Check] = {"input": _FLAG, "optional": _FLAG, "taints": _NAMES}
_FILE: dict[str, Check] = {"version": _COUNT, "max_steps": _COUNT, "state": _TABLE, "nodes": _TABLE}


class ExtractError(ValueError):
    """The graph, or what is stated about it, cannot be read."""


def step(
    *,
    reads: Sequence[str] | None = None,
    writes: Sequence[str] | None = None,
    effects: Sequence[str] | None = None,
    taints: Sequence[str] | None = None,
    routes: Sequence[str] | None = None,
    at_most: Mapping[str, int] | None = None,
    retries: int | None = None,
    pure: bool | None = None,
    idempotent: bool | None = None,
    idempotent_by: str | None = None,
    compensated_by: str | None = None,
    decreasing: str | None = None,
    remote: bool | None = None,
    deterministic: bool | None = None,
    seed: int | None = None,
    temperature: float | None = None,
) -> Callable[[T], T]:
    """States facts about a node for `aura import langgraph`. The function itself stays as it is.

    `routes` names the targets of the node's router, and `at_most` bounds its edges, by target.
    """
    facts = _checked({name: value for name, value in locals().items() if value is not None}, _NODE, "`aura.step`")

    def decorate(node: T) -> T:
        object.__setattr__(node, _ATTRIBUTE, facts)
        return node

    return decorate


def _checked(table: Any, checks: Mapping[str, Check], where: str) -> dict[str, Any]:
    if not isinstance(table, Mapping):
        raise ExtractError(f"{where} must be a table")
    for name, value in table.items():
        if name not in checks:
            raise ExtractError(f"{where} has no setting `{name}`; it takes {', '.join(checks)}")
        if not checks[name][1](value):
            raise ExtractError(f"in {where}, `{name}` must be {checks[name][0]}")
    return dict(table)


@dataclass
class Facts:
    """The contents of a facts file."""

    nodes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    state: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    max_steps: int | None = None

    @staticmethod
    def read(path: str | os.PathLike[str]) -> "Facts":
        """Reads a TOML file."""
        import tomllib

        try:
            table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise ExtractError(f"cannot read `{path}` as TOML in UTF-8: {error}") from None
        if isinstance(version := table.get("version"), int) and version != FACTS_VERSION:
            raise ExtractError(f"`{path}` has version {version}, and this Aura reads {FACTS_VERSION}")
        _checked(table, _FILE, f"`{path}`")
        nodes = {name: _checked(facts, _NODE, f"[nodes.{name}]") for name, facts in table.get("nodes", {}).items()}
        state = {name: _checked(facts, _KEY, f"[state.{name}]") for name, facts in table.get("state", {}).items()}
        return Facts(nodes, state, table.get("max_steps"))

    def of_node(self, name: str, *holders: object) -> dict[str, Any]:
        """What decorators on the node's parts state, overruled by the file."""
        stated: dict[str, Any] = {}
        for holder in holders:
            stated |= getattr(holder, _ATTRIBUTE, {})
        return stated | dict(self.nodes.get(name, {}))

    def check_names(self, nodes: Collection[str], keys: Collection[str]) -> None:
        """A misspelt name would quietly drop an effect or a label."""
        for kind, stated, known in (("node", self.nodes, nodes), ("key", self.state, keys)):
            if unknown := stated.keys() - set(known):
                raise ExtractError(f"the facts name the {kind} `{min(unknown)}`; there are: {', '.join(known)}")


def node_document(name: str, stated: Mapping[str, Any]) -> dict[str, Any]:
    """A node of the graph document, as far as it is stated."""
    settings = {key: stated[key] for key in ("seed", "temperature") if key in stated}
    elsewhere = {"routes", "at_most", "deterministic", *settings}
    node = {"name": name, "notes": [], **{key: value for key, value in stated.items() if key not in elsewhere}}
    return node | {"deterministic": settings} if stated.get("deterministic") else node
