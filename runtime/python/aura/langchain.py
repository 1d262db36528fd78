"""Middleware for LangChain's `create_agent`."""

import uuid
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, hook_config
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import ToolMessage
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from ._effects import Steps, arun, run
from .decision import AuraError
from .langgraph import answer, turns
from .langgraph.calls import guard_call
from .langgraph.runs import Source, find_session, refuse_earlier_turns
from .session import Session

__all__ = ["AuraMiddleware", "answer"]

Output = ToolMessage | Command[Any]


class _State(AgentState[Any]):
    aura_session: NotRequired[Annotated[str | None, PrivateStateAttr]]
    """Names the session of a run that has no `thread_id`."""
    aura_denied_ends: NotRequired[Annotated[int, PrivateStateAttr]]


class AuraMiddleware(AgentMiddleware[_State, Any, Any]):
    """Decides an agent's tool calls, their results and the end of its turn. List it last, so that it is next to the tools.

    The model is told why it cannot finish; the denial of its last of `tries` is raised as `Denied`. `from_user` says
    whether the human messages of the input are the user's. By default they are, unless another graph runs this agent.
    """

    state_schema = _State

    def __init__(self, source: Source, *, tries: int = 3, from_user: bool | None = None) -> None:
        super().__init__()
        self._source, self._tries, self._from_user = source, tries, from_user

    def before_agent(self, state: _State, runtime: Any) -> dict[str, Any]:
        return run(self._begin(state))

    async def abefore_agent(self, state: _State, runtime: Any) -> dict[str, Any]:
        return await arun(self._begin(state))

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]) -> Any:
        return handler(_without_hosted_tools(request))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]) -> Any:
        return await handler(_without_hosted_tools(request))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Output]) -> Output:
        output: Output = run(guard_call(self._session(request.state), request, handler))
        return output

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Output]]
    ) -> Output:
        output: Output = await arun(guard_call(self._session(request.state), request, handler))
        return output

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        return run(self._finish(state))

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        return await arun(self._finish(state))

    def _session(self, state: Any) -> Session:
        if (session := find_session(self._source, get_config(), state.get("aura_session"))) is None:
            raise AuraError("the run has no session: give it a `thread_id`")
        return session

    def _begin(self, state: _State) -> Steps[dict[str, Any]]:
        name = None
        if find_session(self._source, get_config()) is None:
            refuse_earlier_turns(state["messages"])
            name = uuid.uuid4().hex
        yield from turns.begin(self._session({"aura_session": name}), state["messages"], self._from_user)
        return {"aura_session": name, "aura_denied_ends": 0}

    def _finish(self, state: _State) -> Steps[dict[str, Any] | None]:
        tried = state.get("aura_denied_ends", 0) + 1
        feedback = yield from turns.finish(self._session(state), tried < self._tries)
        return None if feedback is None else {"messages": [feedback], "jump_to": "model", "aura_denied_ends": tried}


def _without_hosted_tools(request: ModelRequest[Any]) -> ModelRequest[Any]:
    """Refuses a tool that the provider runs. A definition with a schema is of one that comes back here as a call."""
    for tool in request.tools:
        if isinstance(tool, dict) and not tool.keys() & {"function", "parameters", "input_schema", "properties"}:
            raise AuraError(f"the provider runs the tool `{tool.get('type', tool)}`, so its calls cannot be decided")
    return request
