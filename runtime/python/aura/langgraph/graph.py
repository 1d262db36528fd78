"""The guard for a whole graph."""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any, cast

from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langgraph._internal._config import ensure_config, patch_configurable
from langgraph._internal._constants import CONFIG_KEY_RESUMING
from langgraph.constants import START
from langgraph.errors import ParentCommand
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from .._effects import Steps, arun, blocking, calling, run
from ..decision import Denied, Unavailable
from ..guard import Guard
from ..session import Session, enclosing
from ..values import fields_of
from .runs import Source, find_session, is_in_node, latest_user_texts, refuse_earlier_turns, settings
from .step import SESSION_KEY, Step

Graph = CompiledStateGraph[Any, Any, Any, Any]


class GuardedGraph(Graph):
    """A compiled graph whose runs are turns and whose nodes are calls. `guard_graph` makes one."""

    def __init__(self, *, aura_source: Source, aura_said: Callable[[Any], str] | None, **options: Any) -> None:
        super().__init__(**options)
        self.aura_source = aura_source
        self.aura_said = aura_said

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        turn = _Turn(self, input, config)
        run(turn.begin())
        try:
            yield from super().stream(input, turn.config, **options)
        except ParentCommand:
            run(turn.finish(self.get_state))
            raise
        run(turn.finish(self.get_state))

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        turn = _Turn(self, input, config)
        await arun(turn.begin())
        try:
            async with aclosing(cast(Any, super().astream(input, turn.config, **options))) as chunks:
                async for chunk in chunks:
                    yield chunk
        except ParentCommand:
            await arun(turn.finish(self.aget_state))
            raise
        await arun(turn.finish(self.aget_state))


def guard_graph(source: Source, graph: Graph, *, said: Callable[[Any], str] | None = None) -> GuardedGraph:
    """A copy of a compiled graph in which every node, and the end of every run, is decided. Raises `Denied`.

    A run without a `thread_id` has a fresh session, unless `source` gives one. `said` picks what the user typed from a
    run's input; by default that is the new human `messages`. No node is cached, since a hit would not be decided.
    """
    if not isinstance(graph, CompiledStateGraph) or isinstance(graph, GuardedGraph):
        raise TypeError("`guard_graph` takes what `StateGraph.compile` returns")
    nodes = {
        name: node.copy({"bound": Step(name, node.bound, graph.builder), "cache_policy": None})
        for name, node in graph.nodes.items()
        if name != START
    }
    parts = {name: part for name, part in vars(graph).items() if name != "__orig_class__"}
    parts |= {"nodes": {**graph.nodes, **nodes}, "cache_policy": None}
    guarded = GuardedGraph(aura_source=source, aura_said=said, **parts)
    # The constructor leaves out what `compile` adds afterwards.
    vars(guarded).update({name: part for name, part in parts.items() if name.startswith("_")})
    return guarded


class _Turn:
    """One `stream`: a new run, or the rest of one that had stopped."""

    def __init__(self, graph: GuardedGraph, input: Any, config: RunnableConfig | None) -> None:
        self._graph, self._input = graph, input
        self._merged = ensure_config(graph.config, config)
        source = graph.aura_source
        if (session := find_session(source, self._merged)) is None:
            refuse_earlier_turns(self._messages())
        self._session: Session = session or cast(Guard, source).session()
        self.config = patch_configurable(config, {SESSION_KEY: self._session})

    def begin(self) -> Steps[None]:
        resumes = self._input is None or isinstance(self._input, Command)
        if resumes or settings(self._merged).get(CONFIG_KEY_RESUMING) or self._session._is_calling():
            return
        try:
            standing = yield from blocking(partial(self._session.guard._standing, self._session.name))
        except Unavailable as error:
            raise Denied(self._session.guard._unavailable(error)) from error
        # A run that failed or was left at an interrupt ends here. Allowed or not, the next message restarts the workflow.
        if standing.under_way:
            yield from blocking(self._session.end)
        for text in self._said() or [""]:
            yield from blocking(partial(self._session.user, text))

    def _said(self) -> Sequence[str]:
        if self._graph.aura_said is not None:
            return [self._graph.aura_said(self._input)]
        return [] if is_in_node(self._merged) or enclosing() else latest_user_texts(self._messages())

    def _messages(self) -> Sequence[BaseMessage]:
        messages = (fields_of(self._input) or {}).get("messages", [])
        try:
            return convert_to_messages(messages if isinstance(messages, list) else [messages])
        except (NotImplementedError, ValueError):
            return []  # The key holds something else.

    def finish(self, get_state: Callable[[RunnableConfig], Any]) -> Steps[None]:
        if self._session._is_calling():
            return
        # A subgraph that is interrupted raises. Any other returns as if it had finished.
        if self._graph.checkpointer and not is_in_node(self._merged):
            latest = {key: value for key, value in settings(self._merged).items() if key != "checkpoint_id"}
            state = yield from calling(lambda: get_state({"configurable": latest}))
            if state.next or state.interrupts:
                return
        (yield from blocking(self._session.end)).enforce()
