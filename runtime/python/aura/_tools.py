"""What the frameworks' tools have in common: arguments that Pydantic converts, and results that are text."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from .outline import Signature
from .values import Json, encode, parsed_or_text


def received(model: type[BaseModel] | None, args: Mapping[str, Any], signature: Signature) -> Mapping[str, Any]:
    """The arguments as a tool that validates them with `model` gets them, and the defaults that rules can read."""
    if model is None:
        return args
    try:
        # A validator may change its input in place.
        validated = model.model_validate(_copy(args))
    except Exception:  # noqa: BLE001 - the tool will fail in the same way, before it does anything
        return args
    return {**args, **_given(validated, signature)}


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value


def _given(value: Any, signature: Signature) -> Any:
    """The fields that the caller set or that rules can read. `model_dump` would let a serializer show something else."""

    def inner(key: str) -> Signature:
        return signature.within.get(key, Signature())

    if isinstance(value, BaseModel):
        if type(value).__pydantic_root_model__:
            return _given(vars(value)["root"], signature)
        aliases = {name: field.validation_alias for name, field in type(value).model_fields.items()}
        given = {}
        for name, item in value:
            key = alias if isinstance(alias := aliases.get(name), str) else name
            is_readable = item is not None if signature.parameters is None else key in signature.parameters
            if is_readable or name in value.model_fields_set:
                given[key] = _given(item, inner(key))
        return given
    if isinstance(value, dict):
        # It is a record, or else a map of the records that the signature describes.
        fields = signature.parameters or ()
        return {key: _given(item, inner(key) if key in fields else signature) for key, item in value.items()}
    return [_given(item, signature) for item in value] if isinstance(value, list | tuple) else value


def value_of_text(text: str, signature: Signature) -> Json | str:
    """As over MCP: parsed, if the text is JSON and the node's result is no string."""
    return text if signature.returns_text else parsed_or_text(text)


def text_of_value(value: object) -> str:
    """What the model reads of a rewritten result."""
    return value if isinstance(value, str) else encode(value, lenient=True)
