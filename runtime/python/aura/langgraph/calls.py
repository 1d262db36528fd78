"""One tool call, as LangChain's middleware and a `ToolNode` both see it."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp, ParentCommand
from langgraph.prebuilt.tool_node import ToolCallRequest, _get_all_injected_args
from pydantic import BaseModel, create_model

from .._effects import Steps, blocking
from .._tools import received
from ..decision import Decision, Denied
from ..session import Session
from ..values import encode
from .asking import decide_asking
from .results import Reply


def guard_call(
    session: Session, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any], key: str = "messages"
) -> Steps[Any]:
    """Decides the call, runs it and decides its result. Whatever is denied becomes an error for the model."""
    name, id = request.tool_call["name"], request.tool_call["id"]
    raws: list[object] = []

    def refusal(decision: Decision) -> ToolMessage:
        return ToolMessage(decision.message, name=name, tool_call_id=id, status="error")

    try:
        signature = yield from session._signature(name)
        args = received(_model(request.tool), request.tool_call["args"], signature)
        call = (yield from decide_asking(session, lambda: session._start(name, args, id), args)).enforce()
        sealed = request if request.tool is None else request.override(tool=_seal(_tap(request.tool, raws), request))
        returned = yield from session._attempt(call, lambda: handler(sealed), (GraphBubbleUp,), (ParentCommand,))
    except Denied as denied:
        return refusal(denied.decision)
    reply = Reply(returned.args[0] if isinstance(returned, ParentCommand) else returned, id, request.state, key)
    result = yield from blocking(lambda: session.result(call, reply.value(signature, raws), error=reply.failed))
    if not result:
        return refusal(result)
    if result.rewritten:
        reply.rewrite(result.value)
    if isinstance(returned, ParentCommand):
        raise ParentCommand(reply.output)
    return reply.output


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


def _tap(tool: BaseTool, raws: list[object]) -> BaseTool:
    """A copy that notes what the tool returns. LangChain prints with `str` whatever `json.dumps` does not take."""

    def note(raw: Any) -> Any:
        has_artifact = tool.response_format == "content_and_artifact" and isinstance(raw, tuple)
        raws.extend(raw[:1] if has_artifact else [raw])
        return raw

    @functools.wraps(tool._run)
    def run(*args: Any, **kwargs: Any) -> Any:
        return note(tool._run(*args, **kwargs))

    @functools.wraps(tool._arun)
    async def arun(*args: Any, **kwargs: Any) -> Any:
        return note(await tool._arun(*args, **kwargs))

    tapped = tool.model_copy()
    vars(tapped).update(_run=run, _arun=arun)
    return tapped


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
