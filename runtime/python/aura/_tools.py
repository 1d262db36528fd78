"""What the frameworks' tools have in common: arguments that Pydantic converts, and results that are text."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from typing import Any, TypeVar

from pydantic import BaseModel

from .outline import Signature
from .values import Json, encode, parsed_or_text

T = TypeVar("T")


def with_defaults(value: Any, signature: Signature) -> Any:
    """Arguments with each `None` that rules would read as a default replaced by it, so that the tool gets that too.

    Under a strict schema, a model writes `null` for every argument that it leaves out.
    """
    if not (signature.defaults or signature.within):
        return value
    if isinstance(value, list):
        return [with_defaults(item, signature) for item in value]
    if not isinstance(value, dict):
        return value
    inner = {key: with_defaults(value[key], within) for key, within in signature.within.items() if key in value}
    return value | inner | {key: _copy(it) for key, it in signature.defaults.items() if value.get(key, ...) is None}


def validate_once(validate: Callable[[Any], T], args: Mapping[str, Any]) -> Future[T]:
    """Runs a tool's own validation. The tool must then get this very outcome, since a second run could give another."""
    outcome: Future[T] = Future()
    try:
        # A validator may change its input in place.
        outcome.set_result(validate(_copy(args)))
    except Exception as error:  # noqa: BLE001 - it is raised in the tool's place
        outcome.set_exception(error)
    return outcome


def received(args: Mapping[str, Any], values: Mapping[str, Any], model: object, signature: Signature) -> dict[str, Any]:
    """What rules see: the `values` that `model` has made of the arguments, and the defaults that rules can read."""
    return {**args, **_fields(values, model, signature, args.keys())}


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value


def _fields(
    values: Mapping[str, Any], model: object, signature: Signature, written: Collection[str], set: Collection[str] = ()
) -> dict[str, Any]:
    """Each value under its name and its alias, as far as the caller wrote them or rules read them."""
    declared = getattr(model, "model_fields" if hasattr(model, "model_fields") else "__fields__", {})
    shown = {}
    for name, item in values.items():
        alias = getattr(declared.get(name), "validation_alias", getattr(declared.get(name), "alias", None))
        spellings = [alias, name] if isinstance(alias, str) else [name]
        keys = [key for key in spellings if key in written or key in (signature.parameters or ())]
        is_shown = name in set or (signature.parameters is None and item is not None)
        for key in keys or (spellings[:1] if is_shown else ()):
            shown[key] = _given(item, signature.within.get(key, Signature()))
    return shown


def _given(value: Any, signature: Signature) -> Any:
    """The fields that the caller set or that rules can read. `model_dump` would let a serializer show something else."""
    if isinstance(value, BaseModel):
        if type(value).__pydantic_root_model__:
            return _given(vars(value)["root"], signature)
        return _fields(dict(iter(value)), type(value), signature, (), value.model_fields_set)
    if isinstance(value, dict):
        # It is a record, or else a map of the records that the signature describes.
        fields, none = signature.parameters or (), Signature()
        return {
            key: _given(item, signature.within.get(key, none) if key in fields else signature)
            for key, item in value.items()
        }
    return [_given(item, signature) for item in value] if isinstance(value, list | tuple) else value


def value_of_text(text: str, signature: Signature) -> Json | str:
    """As over MCP: parsed, if the text is JSON and the node's result is no string."""
    return text if signature.returns_text else parsed_or_text(text)


def text_of_value(value: object) -> str:
    """What the model reads of a rewritten result."""
    return value if isinstance(value, str) else encode(value, lenient=True)
