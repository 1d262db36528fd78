"""A function tool's arguments, as the SDK reads and validates them."""

import json
from concurrent.futures import Future
from typing import Any, cast

from agents import FunctionTool
from agents._function_tool_arguments import PreparedFunctionArguments
from agents.function_schema import FuncSchema, function_schema
from agents.tool import _normalize_function_tool_callable

from .._tools import received, validate_once
from ..outline import Signature
from ..session import Arguments
from ..values import Json, parsed_or_text


def parse(arguments: str) -> Arguments:
    """Any that the SDK would refuse stay as written, for the contract to refuse."""
    text = parsed_or_text(arguments.strip() or "{}")
    if not isinstance(text, Json):
        return Json(json.dumps(text))
    try:
        args = json.loads(text.text)
    except ValueError:  # Python reads no integer of thousands of digits.
        return text
    return args if isinstance(args, dict) else text


class Validator:
    """That of a tool which `function_tool` has made. Any other tool takes its arguments as they are written."""

    def __init__(self, tool: FunctionTool) -> None:
        self._schema: FuncSchema | None = None
        if (wrapped := getattr(tool, "__wrapped__", None)) is not None:
            function, _ = _normalize_function_tool_callable(wrapped, None, tool.name, False)
            self._schema = function_schema(function, name_override=tool.name, strict_json_schema=False)
            prepare = cast(Any, tool.on_invoke_tool).prepare_arguments("{}", tool.name).owner
            self._prepare = lambda args: prepare(json.dumps(args), tool.name)

    def validate(
        self, args: Arguments, signature: Signature
    ) -> tuple[Arguments, Future[PreparedFunctionArguments] | None]:
        """What rules see, and what the tool must get."""
        if self._schema is None or isinstance(args, Json):
            return args, None
        validated = validate_once(self._prepare, args)
        if validated.exception():
            return args, validated
        prepared, context = validated.result(), [None] if self._schema.takes_context else []
        bound = self._schema.signature.bind(*context, *prepared.args, **prepared.kwargs).arguments
        values = dict(list(bound.items())[len(context) :])
        return received(args, values, self._schema.params_pydantic_model, signature), validated
