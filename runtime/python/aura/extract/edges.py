"""The edges of a `StateGraph`."""

from collections.abc import Iterable, Mapping
from typing import Any

from langgraph.constants import END, START

from .facts import ExtractError
from .source import Survey


def describe_edges(
    source: str,
    builder: Any,
    plain: Iterable[str],
    own: Survey,
    routers: Mapping[str, Survey],
    stated: Mapping[str, Any],
    notes: list[str],
) -> list[dict[str, Any]]:
    """The edges out of one node, joins aside."""
    bounds = {_target(to, builder): bound for to, bound in stated.get("at_most", {}).items()}
    unused = set(bounds)

    def choice(targets: Iterable[str], seen: Survey, condition: str | None) -> dict[str, Any]:
        # A `Send` needs no entry in a path map.
        names = list(dict.fromkeys([*targets, *filter(None, seen.sends)]))
        unused.difference_update(names)
        fanned = {to for to in names if to != END and (to in seen.sends or None in seen.sends)}
        several = len(fanned) > 1 or (seen.returns_several and len(set(names) - {END}) > 1)
        # An empty list of sends ends the branch.
        names += [END] * (bool(fanned) and END not in names)
        routes = [{"to": to, "each": to in fanned, "at_most": bounds.get(to)} for to in names]
        return {"kind": "choice", "from": source, "routes": routes, "condition": condition, "several": several}

    def router(targets: Iterable[str], seen: Survey, name: str, remedy: str) -> dict[str, Any]:
        if targets := list(targets) or [_target(to, builder) for to in stated.get("routes", ())]:
            return choice(targets, seen, name)
        notes.append(f"The targets of `{name}` could not be seen: give it {remedy}, or state the node's `routes`.")
        return {"kind": "unseen", "from": source, "condition": name}

    edges = [
        choice([to], Survey(), None) if to in bounds else {"kind": "next", "from": source, "to": to} for to in plain
    ]
    for name, seen in routers.items():
        targets = (builder.branches[source][name].ends or {}).values()
        edges.append(router(targets, seen, name, "a path map or a `Literal` return type"))
        if not seen.is_readable:
            notes.append(f"The source of the router `{name}` could not be read: it is taken to choose one target.")
    ends = () if source == START or source not in builder.nodes else builder.nodes[source].ends or ()
    if ends or own.jumps or ("routes" in stated and not routers):
        edges.append(router(ends, own, "Command(goto=…)", "`destinations` or a `Command[Literal[…]]` return type"))
    if unused:
        raise ExtractError(f"`at_most` of `{source}` names `{min(unused)}`, to which it has no edge that can be seen")
    return edges


def _target(name: str, builder: Any) -> str:
    return END if name.lower() == "end" and name not in builder.nodes else name
