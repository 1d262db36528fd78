"""The keys of a graph's state."""

import collections.abc
import dataclasses
import operator
import types
import typing
from collections.abc import Collection, Mapping
from typing import Any

_SCALARS = {str: "str", int: "int", float: "float", bool: "bool", type(None): "None"}
_WRAPPERS = ("Annotated", "Required", "NotRequired", "ReadOnly")
# Any other reducer may take a write of another type than the key's, as `add_messages` takes one message.
_SAME_TYPE_REDUCERS = (operator.add, operator.iadd, operator.concat, operator.or_, operator.ior)


def annotation(kind: Any) -> str:
    """A type in the plain spelling that the document takes."""
    origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
    if getattr(origin, "__name__", None) in _WRAPPERS and parts:
        return annotation(parts[0])
    if origin in (typing.Union, types.UnionType):
        return " | ".join(map(annotation, parts))
    if origin is typing.Literal:
        return f"Literal[{', '.join(map(repr, parts))}]"
    if origin in (list, set, frozenset, collections.abc.Sequence):
        return f"list[{annotation(parts[0])}]" if parts else "list"
    if origin in (dict, collections.abc.Mapping):
        return f"dict[str, {annotation(parts[1])}]" if parts else "dict"
    return _SCALARS.get(origin, "Any") if isinstance(origin, type) else "Any"


def _defaulted(schema: Any) -> Mapping[str, bool] | None:
    """By field of a Pydantic model or dataclass, whether it has a default."""
    if hasattr(schema, "model_fields"):
        return {name: not field.is_required() for name, field in schema.model_fields.items()}
    if dataclasses.is_dataclass(schema):
        missing = dataclasses.MISSING
        return {
            it.name: it.default is not missing or it.default_factory is not missing for it in dataclasses.fields(schema)
        }
    return None


@dataclasses.dataclass
class Usage:
    """What the nodes are stated or seen to do with keys."""

    required: set[str] = dataclasses.field(default_factory=set)
    tolerated: set[str] = dataclasses.field(default_factory=set)
    written: set[str] = dataclasses.field(default_factory=set)
    read_first: set[str] = dataclasses.field(default_factory=set)


def describe_keys(
    builder: Any, names: Collection[str], usage: Usage, stated: Mapping[str, Mapping[str, Any]], notes: list[str]
) -> list[dict[str, Any]]:
    """The document's `state`."""
    has_own_input = builder.input_schema is not builder.state_schema
    defaulted = _defaulted(builder.state_schema) or {}
    keys, guessed = [], []
    for name in names:
        if name in builder.managed:
            keys.append({"name": name, "type": "Any", "input": True})
            continue
        channel = builder.channels[name]
        key: dict[str, Any] = {"name": name, "type": annotation(channel.ValueType)}
        if reducer := getattr(channel, "operator", None) or getattr(channel, "reducer", None):
            key["reducer"] = getattr(reducer, "__name__", "reducer").strip("<>_")
            key["type"] = key["type"] if reducer in _SAME_TYPE_REDUCERS else "Any"
        elif hasattr(channel, "accumulate"):
            key |= {"reducer": "topic", "type": "Any"}
        key["optional"] = name in usage.tolerated and name not in usage.required
        # A model cannot be made without a value for each field, and a reducer starts from an empty one.
        key["input"] = name in defaulted or channel.is_available()
        if has_own_input:
            key["input"] = (
                name in builder.schemas[builder.input_schema] or defaulted.get(name) or channel.is_available()
            )
        elif not key["input"] and "input" not in stated.get(name, {}) and not key["optional"]:
            key["input"] = name in usage.read_first or name not in usage.written
            guessed += [f"`{name}`"] * key["input"]
        keys.append(key | dict(stated.get(name, {})))
    if guessed:
        notes.append(f"Inferred to be input, as the graph has no `input_schema`: {', '.join(guessed)}.")
    return keys
