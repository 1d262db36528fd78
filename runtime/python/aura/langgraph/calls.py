"""One tool call, as LangChain's middleware and a `ToolNode` both see it."""

import functools
import inspect
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, cast

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode, _get_all_injected_args

from .._effects import Steps
from .._tools import received, validate_once, with_defaults
from ..decision import Decision, Denied
from ..outline import Signature
from ..session import Outcome, Session
from ..values import encode
from .asking import decide_asking
from .outcomes import complete
from .results import Reply


def guard_call(
    session: Session, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any], key: str = "messages"
) -> Steps[Any]:
    """Decides the call, runs it and decides its result. Whatever is denied becomes an error for the model."""
    name, id = request.tool_call["name"], request.tool_call["id"]
    raws: list[object] = []

    def read(output: Any) -> Outcome:
        return Reply(output, id, request.state, key).outcome(signature, raws)

    try:
        signature = yield from session._signature(name)
        args = with_defaults(request.tool_call["args"], signature)
        request = request.override(tool_call={**request.tool_call, "args": args})
        if (tool := request.tool) is not None:
            validated = validate_once(functools.partial(_validate, tool, request, key), args)
            args = args if validated.exception() else _shown(tool, args, validated.result(), signature)
            request = request.override(tool=_seal(_tap(tool, validated, raws), request))
        call = (yield from decide_asking(session, lambda: session._start(name, args, id), args)).enforce()
        return (yield from complete(session, call, lambda: handler(request), read))
    except Denied as denied:
        return ToolMessage(denied.decision.message, name=name, tool_call_id=id, status="error")


@functools.cache
def _injector(key: str) -> ToolNode:
    return ToolNode([], messages_key=key)


def _validate(tool: BaseTool, request: ToolCallRequest, key: str, args: dict[str, Any]) -> dict[str, Any]:
    """As the tool would, after LangGraph has injected the state and the runtime. Its validators may read those."""
    call = _injector(key)._inject_tool_args({**request.tool_call, "args": args}, request.runtime, tool)
    return cast(dict[str, Any], tool._parse_input(call["args"], call["id"]))


def _shown(tool: BaseTool, args: Mapping[str, Any], values: Mapping[str, Any], signature: Signature) -> dict[str, Any]:
    """The arguments for rules. The tool's function may have a default that its schema lacks."""
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run
    defaults = {}
    with suppress(ValueError):  # A built-in function may have no signature.
        readable = (
            it for it in inspect.signature(function).parameters.values() if it.name in (signature.parameters or ())
        )
        defaults = {it.name: it.default for it in readable if it.default is not it.empty}
    injected = _injected(tool)
    own = {name: value for name, value in (defaults | dict(values)).items() if name not in injected}
    return received(args, own, tool.args_schema, signature)


def _injected(tool: BaseTool) -> set[str | None]:
    injected = _get_all_injected_args(tool)
    return {*injected.all_injected_keys, injected.runtime, *tool._injected_args_keys}


def _tap(tool: BaseTool, validated: Future[dict[str, Any]], raws: list[object]) -> BaseTool:
    """A copy that takes the `validated` arguments, and notes what the tool returns.

    LangChain prints with `str` whatever `json.dumps` does not take.
    """

    def parse(input: Mapping[str, Any], _: str | None) -> dict[str, Any]:
        return validated.result() | {name: input[name] for name in tool._injected_args_keys & input.keys()}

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
    vars(tapped).update(_parse_input=parse, _run=run, _arun=arun)
    return tapped


def _seal(tool: BaseTool, request: ToolCallRequest) -> BaseTool:
    """A copy that runs once, on these arguments. Middleware further in could otherwise edit or repeat the call."""
    injected = _injected(tool)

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
