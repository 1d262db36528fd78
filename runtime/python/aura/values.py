"""Python values as the JSON that rules see, and back."""

import copy
import dataclasses
import datetime
import enum
import json
import math
import os
import sys
from collections.abc import AsyncIterator, Iterator, Mapping
from decimal import Decimal
from json.encoder import encode_basestring_ascii
from typing import Any, NoReturn
from uuid import UUID

_MAX_EVENT_BYTES = 64 << 20
# The engine's limit is lower. This one ends a cycle before the interpreter's stack does.
_MAX_DEPTH = 200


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


def _int_or_decimal(digits: str) -> int | Decimal:
    return int(digits) if len(digits) <= sys.int_info.default_max_str_digits else Decimal(digits)


def decode(text: str | bytes) -> Any:
    """Reads JSON. A number that a float would change is a `Decimal`."""
    return json.loads(text, parse_float=_float_or_decimal, parse_int=_int_or_decimal)


def fields_of(value: object) -> Mapping[Any, Any] | None:
    """The members of a mapping, a dataclass or a Pydantic model."""
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(type(value), "model_fields"):
        return {**vars(value), **(getattr(value, "model_extra", None) or {})}
    return vars(value) if hasattr(type(value), "__fields__") else None


def encode(value: object, *, lenient: bool = False) -> str:
    """Writes JSON. What has no JSON form is a `ValueError` or, if `lenient`, its `str`."""
    return _encode(value, lenient, 0, {})


def _encode(value: object, lenient: bool, depth: int, met: dict[int, tuple[object, str] | None]) -> str:
    """What is `met` twice keeps its text, since a small value whose parts are shared can have a vast one.

    The part is kept with it, so that no other takes its id.
    """

    def inner(item: object) -> str:
        if known := met.get(id(item)):
            return known[1]
        text = _encode(item, lenient, depth + 1, met)
        if text.endswith(("]", "}")):
            met[id(item)] = (item, text) if id(item) in met else None
        return text

    if depth > _MAX_DEPTH:
        raise ValueError("a value holds itself, or is nested too deeply")
    match value:
        case Json():
            return value.text
        case enum.Enum():
            return inner(value.value)
        case str():
            return _string(value, lenient)
        case None | bool() | int():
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
            return f"[{_join(map(inner, value))}]"
        case os.PathLike():
            return _string(os.fsdecode(value), lenient)
    if (fields := fields_of(value)) is not None:
        return f"{{{_join(f'{_string(_key(key), lenient)}:{inner(item)}' for key, item in fields.items())}}}"
    if isinstance(value, Iterator | AsyncIterator):
        raise ValueError("an iterator gives its items too late to be decided: make it a list")  # noqa: TRY004
    if reveal := getattr(value, "get_secret_value", None):
        return inner(reveal())
    if lenient or isinstance(value, UUID) or type(value).__module__.startswith(("pydantic", "ipaddress")):
        return _string(str(value), lenient)
    raise ValueError(f"a value of the type {type(value).__name__} has no JSON form")


def _string(text: str, lenient: bool) -> str:
    # Text that was cut or decoded badly can hold half a character, which JSON readers refuse.
    is_kept = text.isascii() or not lenient
    return encode_basestring_ascii(
        text if is_kept else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def _join(parts: Iterator[str]) -> str:
    joined, length = [], 0
    for part in parts:
        if (length := length + len(part) + len("[,]")) > _MAX_EVENT_BYTES:
            raise ValueError(f"it is larger than {_MAX_EVENT_BYTES >> 20} MB")
        joined.append(part)
    return ",".join(joined)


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
