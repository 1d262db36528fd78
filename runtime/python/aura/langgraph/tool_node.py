"""A `ToolNode` whose calls are decided."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

from langchain_core.messages import BaseMessage, ToolCall
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.constants import END
from langgraph.func import task
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolRuntime
from langgraph.runtime import Runtime
from langgraph.types import Command

from .._effects import Steps, arun, blocking, run
from ..decision import AuraError, Unavailable
from ..session import Session
from ..values import fields_of
from . import turns
from .calls import guard_call
from .runs import FEEDBACK_NAME, Source, can_resume, find_session


class GuardedToolNode(ToolNode):
    """Takes the place of `ToolNode(tools, **options)`. Runs need a `thread_id`, unless `source` gives the session.

    A tool node sees neither the user nor the end of the turn: add `listen()` and `finish(…)` to the graph for those.
    A contract that needs them is refused without them, unless `allow_missing_events`.
    """

    def __init__(
        self,
        source: Source,
        tools: Sequence[BaseTool | Callable[..., Any]],
        *,
        allow_missing_events: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(
            tools,
            wrap_tool_call=lambda request, handler: run(self._guard(request, handler)),
            awrap_tool_call=lambda request, handler: arun(self._guard(request, handler)),
            **options,
        )
        self._source = source
        self._listens = self._finishes = allow_missing_events

    def listen(self, *, from_user: bool | None = None) -> Runnable[Any, Any]:
        """A node for the start of the graph, which reports the user's new messages."""
        self._listens = True
        return _node(lambda state: turns.begin(self._session(get_config()), self._messages(state), from_user))

    def finish(self, back_to: str, *, tries: int = 3) -> Runnable[Any, Any]:
        """A node that takes the place of `END`. A denial goes to the node `back_to`, and the last try's is raised."""
        self._finishes = True

        def steps(state: Any) -> Steps[Command[str]]:
            latest = reversed(self._messages(state))
            turn = takewhile(lambda message: message.type != "human" or message.name == FEEDBACK_NAME, latest)
            denials = sum(message.type == "human" for message in turn)
            feedback = yield from turns.finish(self._session(get_config()), denials + 1 < tries)
            update = [feedback] if isinstance(state, list) else {self._messages_key: [feedback]}
            return Command(goto=END) if feedback is None else Command(goto=back_to, update=update)

        return _node(steps)

    def _messages(self, state: Any) -> Sequence[BaseMessage]:
        return state if isinstance(state, list) else (fields_of(state) or {}).get(self._messages_key, ())

    def _session(self, config: RunnableConfig) -> Session:
        if (session := find_session(self._source, config)) is None:
            raise AuraError("a guarded tool node needs a session: give the run a `thread_id`")
        return session

    def _guard(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Steps[Any]:
        session = self._session(request.runtime.config)
        if not (self._listens and self._finishes) and not session._is_calling():
            yield from blocking(partial(self._check_events, session))
        return (yield from guard_call(session, request, handler, self._messages_key))

    def _check_events(self, session: Session) -> None:
        try:
            outline = session.guard._recent_outline()
        except Unavailable:
            return  # The call is denied for the same reason.
        if outline.governs_end and not self._finishes:
            raise AuraError("the contract governs `end`: add this node's `finish(…)` to the graph")
        if outline.reads_said and not self._listens:
            raise AuraError("the contract reads `said`: add this node's `listen()` to the graph")

    # An interrupt makes the whole node run again. As tasks, the calls beside one that asks keep their results.

    def _func(self, input: Any, config: RunnableConfig, runtime: Runtime[Any]) -> Any:
        calls, kind = self._parse_input(input)
        if len(calls) < 2 or not can_resume(config):
            return super()._func(input, config, runtime)

        @task
        def tool_call(call: ToolCall) -> Any:
            return self._run_one(call, kind, self._runtime(call, input, runtime))

        return self._combine_tool_outputs([future.result() for future in [tool_call(call) for call in calls]], kind)

    async def _afunc(self, input: Any, config: RunnableConfig, runtime: Runtime[Any]) -> Any:
        calls, kind = self._parse_input(input)
        if len(calls) < 2 or not can_resume(config):
            return await super()._afunc(input, config, runtime)

        @task
        async def tool_call(call: ToolCall) -> Any:
            return await self._arun_one(call, kind, self._runtime(call, input, runtime))

        return self._combine_tool_outputs(await asyncio.gather(*(tool_call(call) for call in calls)), kind)

    def _runtime(self, call: ToolCall, input: Any, runtime: Runtime[Any]) -> ToolRuntime[Any, Any]:
        return ToolRuntime(
            state=self._extract_state(input, get_config()),
            tool_call_id=call["id"],
            config=get_config(),
            context=runtime.context,
            store=runtime.store,
            stream_writer=runtime.stream_writer,
            tools=list(self.tools_by_name.values()),
            execution_info=runtime.execution_info,
            server_info=runtime.server_info,
        )


def _node(steps: Callable[[Any], Steps[Any]]) -> Runnable[Any, Any]:
    async def anode(state: Any) -> Any:
        return await arun(steps(state))

    return RunnableLambda(lambda state: run(steps(state)), anode)
