"""The edges of a `StateGraph`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from langgraph.constants import END

from .facts import ExtractError
from .routes import Routes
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

    def choice(targets: Iterable[str], seen: Survey, shape: Routes, condition: str | None) -> dict[str, Any]:
        # A `Send` needs no entry in a path map.
        names = list(dict.fromkeys([*targets, *filter(None, seen.sends)]))
        unused.difference_update(names)
        fanned = {to for to in names if to != END and (to in seen.sends or None in seen.sends)}
        several = len(fanned) > 1 or (shape.several and len(set(names) - {END}) > 1)
        # To go nowhere ends the branch.
        names += [END] * ((bool(fanned) or shape.may_be_none) and END not in names)
        routes = [{"to": to, "each": to in fanned, "at_most": bounds.get(to)} for to in names]
        return {"kind": "choice", "from": source, "routes": routes, "condition": condition, "several": several}

    def router(targets: Iterable[str], seen: Survey, shape: Routes, name: str, remedy: str) -> list[dict[str, Any]]:
        if targets := list(targets) or [_target(to, builder) for to in stated.get("routes", ())]:
            return [choice(targets, seen, shape, name)]
        targets = [to for to in shape.names if to == END or to in builder.nodes]
        inferred = [choice(targets, seen, shape, name)] if targets or any(seen.sends) else []
        advice = f"give it {remedy}, or state the node's `routes`"
        if inferred and not shape.is_computed and None not in seen.sends:
            notes.append(f"The targets of `{name}` are inferred from its source: {advice}.")
            return inferred
        notes.append(f"The targets of `{name}` could not be seen: {advice}.")
        return [*inferred, {"kind": "unseen", "from": source, "condition": name}]

    spec, plain = builder.nodes.get(source), list(plain)
    # What follows a deferred node does not run in step with other branches, as it would after a plain edge.
    if spec and spec.defer and plain:
        edges = [choice(plain, Survey(), Routes(several=True), None)]
    else:
        edges = [
            choice([to], Survey(), Routes(), None) if to in bounds else {"kind": "next", "from": source, "to": to}
            for to in plain
        ]
    for name, seen in routers.items():
        targets = (builder.branches[source][name].ends or {}).values()
        edges += router(targets, seen, seen.returns, name, "a path map or a `Literal` return type")
        if not seen.is_readable:
            notes.append(f"The source of the router `{name}` could not be read: it is taken to choose one target.")
    ends = (spec and spec.ends) or ()
    if ends or own.jumps or ("routes" in stated and not routers):
        shape = own.jumps or Routes()
        shape = replace(shape, may_be_none=not edges and (shape.may_be_none or own.may_stay or not own.jumps))
        remedy = "`destinations` or a `Command[Literal[…]]` return type"
        edges += router(ends, own, shape, "Command(goto=…)", remedy)
    if unused:
        raise ExtractError(f"`at_most` of `{source}` names `{min(unused)}`, to which it has no edge that can be seen")
    return edges


def _target(name: str, builder: Any) -> str:
    return END if name.lower() == "end" and name not in builder.nodes else name
