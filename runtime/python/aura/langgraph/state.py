"""A node's input as a call's arguments, and its output as the result."""

import copy
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from langgraph._internal._fields import get_update_as_tuples
from langgraph.types import Command, Overwrite

from ..decision import Decision, Denied
from ..outline import Signature
from ..values import fields_of

ROOT = "__root__"
"""The only key of a state that is no record."""


def arguments(state: Any, signature: Signature) -> dict[str, Any]:
    """The keys that the node's signature names. Under `node *`, all."""
    fields = fields_of(state)
    fields = {ROOT: state} if fields is None else fields
    return {key: value for key, value in fields.items() if signature.parameters is None or key in signature.parameters}


class _Visible(dict[str, Any]):
    """The declared keys. To read another is denied, since a quiet `None` from `get` would change what a node does."""

    hidden: Collection[str] = ()

    def _refuse(self, key: object) -> None:
        if key in self.hidden:
            raise Denied(Decision.denial("reads", f"The policy does not say that this node reads `{key}`."))

    def __missing__(self, key: str) -> Any:
        self._refuse(key)
        raise KeyError(key)

    def __contains__(self, key: object) -> bool:
        self._refuse(key)
        return super().__contains__(key)

    def get(self, key: str, default: Any = None, /) -> Any:
        self._refuse(key)
        return super().get(key, default)


def visible(state: Any, signature: Signature, exempt: Collection[str]) -> Any:
    """The state as the node gets it: under a closed signature, without the keys that were not decided."""
    fields = fields_of(state)
    if not signature.closed or fields is None:
        return state
    hidden = fields.keys() - {*(signature.parameters or ()), *exempt}
    if isinstance(state, Mapping):
        view = _Visible({key: value for key, value in state.items() if key not in hidden})
        view.hidden = hidden
        return view
    twin = copy.copy(state)
    for key in hidden:
        if key in (getattr(twin, "model_extra", None) or ()):
            delattr(twin, key)
        else:
            object.__delattr__(twin, key)
    return twin


def map_writes(output: Any, keys: Collection[str], change: Callable[[str, Any], Any]) -> Any:
    """A node's output with `change` applied to each write, in order. A write for which it gives `...` is left out."""

    def changed(key: str, value: Any) -> Any:
        if not isinstance(value, Overwrite):
            return change(key, value)
        return ... if (inner := change(key, value.value)) is ... else Overwrite(inner)

    def pairs(writes: Any, known: bool = True) -> list[tuple[str, Any]]:
        updates = ((key, changed(key, value)) for key, value in writes if key in keys or not known)
        return [(key, value) for key, value in updates if value is not ...]

    if isinstance(output, Command):
        return replace(output, update=pairs(output._update_as_tuples(), known=output.graph is None))
    if isinstance(output, list | tuple) and any(isinstance(item, Command) for item in output):
        return [map_writes(item, keys, change) for item in output]
    if ROOT in keys:
        return None if output is None or (value := changed(ROOT, output)) is ... else value
    if isinstance(output, dict):
        return dict(pairs(output.items()))
    if getattr(type(output), "__annotations__", None) and fields_of(output) is not None:
        return dict(pairs(get_update_as_tuples(output, list(keys))))
    return output


class Writes:
    """What a node wrote, as one record. A key that was written several times holds all that was written, in a list."""

    def __init__(self, output: Any, keys: Collection[str], lists: Collection[str]) -> None:
        """`lists` are the keys whose reducer takes a lone item for a list of one."""
        self._output, self._keys = output, keys
        self._writes: dict[str, list[Any]] = {}
        map_writes(output, keys, lambda key, value: self._writes.setdefault(key, []).append(value))
        self._spread = {key for key, writes in self._writes.items() if len(writes) > 1 or key in lists}
        self.record = {
            key: [item for write in writes for item in _items(write)] if key in self._spread else writes[0]
            for key, writes in self._writes.items()
        }

    def rewritten(self, record: Mapping[str, Any]) -> Any:
        """The node's output, with the values of a rewritten record."""
        rest = {key: iter(record[key]) for key in self._spread if key in record}

        def change(key: str, value: Any) -> Any:
            if key not in rest:
                return record.get(key, ...)
            items = [next(rest[key]) for _ in _items(value)]
            return items if isinstance(value, list) else items[0]

        return map_writes(self._output, self._keys, change)


def _items(write: Any) -> list[Any]:
    return write if isinstance(write, list) else [write]
