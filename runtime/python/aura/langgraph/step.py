"""One node of a guarded graph."""

from collections.abc import Callable
from functools import partial
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph._internal._constants import CONFIG_KEY_READ, CONFIG_KEY_RESUMING
from langgraph.channels import BaseChannel, LastValue
from langgraph.graph import StateGraph

from .._effects import Steps, arun, run
from ..decision import AuraError, Decision, Denied
from ..outline import Signature
from ..session import Outcome, Session
from ..values import Json, encode
from .asking import decide_asking
from .outcomes import complete
from .runs import settings
from .state import Writes, arguments, visible

SESSION_KEY = "__aura_session"
"""Where a run's configuration has its session."""


def session_of(config: RunnableConfig) -> Session:
    """The session of the guarded graph that a node or router is running in."""
    session: Session | None = settings(config).get(SESSION_KEY)
    if session is None:
        raise AuraError("this runs only as part of a graph that `guard_graph` has guarded")
    return session


class Step(Runnable[Any, Any]):
    """Decides each run of a node: every branch, `Send`, retry and resumption is a call of its own."""

    def __init__(self, name: str, node: Runnable[Any, Any], builder: StateGraph[Any, Any, Any, Any]) -> None:
        self.name = self._tool = name
        self._node = node
        self._channels: dict[str, BaseChannel[Any, Any, Any]] = builder.channels
        self._managed = tuple(builder.managed)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return run(self._steps(input, config or {}, partial(self._node.invoke, config=config, **kwargs)))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await arun(self._steps(input, config or {}, partial(self._node.ainvoke, config=config, **kwargs)))

    def _steps(self, state: Any, config: RunnableConfig, work: Callable[[Any], Any]) -> Steps[Any]:
        session = session_of(config)
        signature = yield from session._signature(self._tool)
        try:
            args = Json(encode(arguments(state, signature), lenient=True))
        except (ValueError, RecursionError) as error:
            raise Denied(Decision.unsendable(error)) from None
        call = yield from decide_asking(session, lambda: session._start(self._tool, args), args)
        try:
            call.enforce()
        except Denied as denied:
            if "flow" in call.rules and settings(config).get(CONFIG_KEY_RESUMING):
                denied.add_note("A node that failed or called `interrupt` runs again only if its policy has `retries`.")
            raise
        read = partial(self._read, config, signature)
        return (yield from complete(session, call, lambda: work(visible(state, signature, self._managed)), read))

    def _read(self, config: RunnableConfig, signature: Signature, output: Any) -> Outcome:
        writes = Writes(output, self._channels, [key for key, channel in self._channels.items() if _gathers(channel)])
        # An edge's guard reads a key from the result, also if the node has left it as it was.
        kept = [key for key in signature.result_fields if isinstance(self._channels.get(key), LastValue)]
        record = {**settings(config)[CONFIG_KEY_READ](kept, False), **writes.record}
        return Outcome(record, lambda result: writes.rewritten(result.value) if result.rewritten else output)


def _gathers(channel: BaseChannel[Any, Any, Any]) -> bool:
    return isinstance(getattr(channel, "value", None), list) and not isinstance(channel, LastValue)
