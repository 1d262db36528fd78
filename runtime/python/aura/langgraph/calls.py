"""One tool call, as LangChain's middleware and a `ToolNode` both see it."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp, ParentCommand
from langgraph.prebuilt.tool_node import ToolCallRequest, _get_all_injected_args
from langgraph.types import Command
from pydantic import BaseModel, create_model

from .._effects import Steps, blocking
from .._tools import received, text_of_value, value_of_text
from ..decision import Decision, Denied
from ..outline import Signature
from ..session import Session
from ..values import encode
from .asking import decide_asking


def guard_call(session: Session, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Steps[Any]:
    """Decides the call, runs it and decides its result. Whatever is denied becomes an error for the model."""
    name, id = request.tool_call["name"], request.tool_call["id"]

    def refusal(decision: Decision) -> ToolMessage:
        return ToolMessage(decision.message, name=name, tool_call_id=id, status="error")

    try:
        signature = yield from session._signature(name)
        args = received(_model(request.tool), request.tool_call["args"], signature)
        call = (yield from decide_asking(session, lambda: session._start(name, args, id), args)).enforce()
        sealed = request if request.tool is None else request.override(tool=_seal(request.tool, request))
        returned = yield from session._attempt(call, lambda: handler(sealed), (GraphBubbleUp,), (ParentCommand,))
    except Denied as denied:
        return refusal(denied.decision)
    output = returned.args[0] if isinstance(returned, ParentCommand) else returned
    message = next((found for found in _tool_messages(output) if found.tool_call_id == id), None)
    value = None if message is None else _value(message.content, signature)
    failed = message is not None and message.status == "error"
    result = yield from blocking(lambda: session.result(call, value, error=failed))
    if not result:
        return refusal(result)
    if result.rewritten and message is not None:
        is_blocks = isinstance(value, list) and isinstance(result.value, list)
        message.content = result.value if is_blocks else text_of_value(result.value)
        message.artifact = None
    if isinstance(returned, ParentCommand):
        raise returned
    return output


def _model(tool: BaseTool | None) -> type[BaseModel] | None:
    """What validates the tool's arguments, without a need for those that LangGraph injects."""
    schema = tool and tool.args_schema
    if tool is None or not isinstance(schema, type) or not issubclass(schema, BaseModel):
        return None
    return _without(schema, frozenset(schema.model_fields.keys() & _get_all_injected_args(tool).all_injected_keys))


@functools.lru_cache(maxsize=1024)
def _without(schema: type[BaseModel], injected: frozenset[str]) -> type[BaseModel]:
    fields: dict[str, Any] = {name: (Any, None) for name in injected}
    return create_model(schema.__name__, __base__=schema, **fields) if fields else schema


def _seal(tool: BaseTool, request: ToolCallRequest) -> BaseTool:
    """A copy that runs once, on these arguments. Middleware further in could otherwise edit or repeat the call."""
    injected = _get_all_injected_args(tool).all_injected_keys

    def spell(args: Mapping[str, Any]) -> str:
        return encode({name: args[name] for name in sorted(args.keys() - injected)}, lenient=True)

    unspent = [spell(request.tool_call["args"])]

    def check(method: Callable[..., Any], call: Mapping[str, Any], *rest: Any, **options: Any) -> Any:
        if not unspent or unspent.pop() != spell(call["args"]):
            reason = "Other middleware changed or repeated the call after it was decided. List Aura's last."
            raise Denied(Decision.denial("arguments", reason))
        return method(call, *rest, **options)

    sealed = tool.model_copy()
    for method in ("invoke", "ainvoke"):
        object.__setattr__(sealed, method, functools.partial(check, getattr(tool, method)))
    return sealed


def _tool_messages(output: Any) -> Iterator[ToolMessage]:
    if isinstance(output, ToolMessage):
        yield output
    elif isinstance(output, Command):
        yield from _tool_messages([value for _, value in output._update_as_tuples()])
    elif isinstance(output, list):
        for item in output:
            yield from _tool_messages(item)


def _value(content: str | list[Any], signature: Signature) -> object:
    """What rules see of a message: its text, or all its blocks if some are not text."""
    if isinstance(content, str):
        return value_of_text(content, signature)
    if content and all(isinstance(block, dict) and block.get("type") == "text" for block in content):
        return value_of_text("\n".join(str(block.get("text", "")) for block in content), signature)
    return content
