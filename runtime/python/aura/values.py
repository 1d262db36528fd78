"""Python values as the JSON that rules see, and back."""

import copy
import dataclasses
import datetime
import enum
import json
import math
import os
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NoReturn
from uuid import UUID


@dataclasses.dataclass(frozen=True)
class Json:
    """JSON text that is passed on as written, with every digit and any repeated key."""

    text: str

    def __post_init__(self) -> None:
        json.loads(self.text, parse_constant=_refuse, parse_int=str)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def parsed_or_text(text: str) -> Json | str:
    """The text as JSON, if it is that."""
    try:
        return Json(text)
    except (ValueError, RecursionError):
        return text


def _float_or_decimal(digits: str) -> float | Decimal:
    exact = Decimal(digits)
    return float(digits) if Decimal(repr(float(digits))) == exact else exact


def decode(text: str | bytes) -> Any:
    """Reads JSON. A number that a float would change is a `Decimal`."""
    return json.loads(text, parse_float=_float_or_decimal)


def fields_of(value: object) -> Mapping[Any, Any] | None:
    """The members of a mapping, a dataclass or a Pydantic model."""
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(type(value), "model_fields"):
        return {**vars(value), **(getattr(value, "model_extra", None) or {})}
    return None


def encode(value: object, *, lenient: bool = False) -> str:
    """Writes JSON. What has no JSON form is a `ValueError` or, if `lenient`, its `str`."""
    match value:
        case Json():
            return value.text
        case enum.Enum():
            return encode(value.value, lenient=lenient)
        case str() if lenient and not value.isascii():
            # Text that was cut or decoded badly can hold half a character, which JSON readers refuse.
            return json.dumps(value.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
        case None | bool() | int() | str():
            return json.dumps(value)
        case float() if math.isfinite(value):
            return json.dumps(value)
        case Decimal() if value.is_finite():
            return str(value)
        case datetime.date() | datetime.time():
            return json.dumps(value.isoformat())
        case datetime.timedelta():
            return json.dumps(value.total_seconds())
        case list() | tuple() | set() | frozenset():
            return f"[{','.join(encode(item, lenient=lenient) for item in value)}]"
        case os.PathLike():
            return json.dumps(os.fsdecode(value))
    if (fields := fields_of(value)) is not None:
        members = (f"{json.dumps(_key(key))}:{encode(item, lenient=lenient)}" for key, item in fields.items())
        return f"{{{','.join(members)}}}"
    if reveal := getattr(value, "get_secret_value", None):
        return encode(reveal(), lenient=lenient)
    if lenient or isinstance(value, UUID) or type(value).__module__.startswith(("pydantic", "ipaddress")):
        return json.dumps(str(value))
    raise ValueError(f"a value of the type {type(value).__name__} has no JSON form")


def _key(key: object) -> str:
    return str(key.value if isinstance(key, enum.Enum) else key)


def restore(original: Any, rewritten: Any) -> Any:
    """A rewritten result in the types of the original, which stays as it is. A field that an object lost is `None`."""
    if isinstance(original, Json):
        return rewritten
    if isinstance(rewritten, list):
        if isinstance(original, list | tuple) and len(original) == len(rewritten):
            items = [restore(*pair) for pair in zip(original, rewritten, strict=True)]
            return tuple(items) if isinstance(original, tuple) else items
    elif isinstance(rewritten, dict) and (fields := fields_of(original)) is not None:
        keys = {_key(key): key for key in fields}
        members = {keys.get(name, name): restore(fields.get(keys.get(name)), item) for name, item in rewritten.items()}
        if isinstance(original, Mapping):
            return members
        members = dict.fromkeys(fields) | members
        if hasattr(original, "model_copy"):
            return original.model_copy(update=members)
        twin = copy.copy(original)
        for name, item in members.items():
            object.__setattr__(twin, str(name), item)
        return twin
    # An object that only its `str` stood for may hold more than the rules saw, so it does not come back.
    try:
        return original if decode(encode(original)) == rewritten else rewritten
    except ValueError:
        return rewritten
