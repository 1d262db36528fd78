"""What a run's configuration says: its session, and where it stands among other runs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph._internal._constants import CONFIG_KEY_CHECKPOINTER, CONFIG_KEY_TASK_ID, NS_SEP

from ..decision import AuraError
from ..guard import Guard
from ..session import Session, current

Source = Guard | Session | Callable[[RunnableConfig], Session]
"""Where a run is decided: in a guard's session of the run's `thread_id`, in one session, or as a function says."""

FEEDBACK_NAME = "aura"
"""The name on the messages that tell a model why it cannot finish."""


def settings(config: RunnableConfig) -> Mapping[str, Any]:
    """The `configurable` part."""
    return config.get("configurable") or {}


def find_session(source: Source, config: RunnableConfig, fallback: str | None = None) -> Session | None:
    """The run's session. A guard's is that of an enclosing `with` or call, of the `thread_id`, or `fallback`."""
    if isinstance(source, Session):
        return source
    if not isinstance(source, Guard):
        return source(config)
    if (outer := current()) and outer.guard is source:
        return outer
    thread = settings(config).get("thread_id")
    name = fallback if thread is None else str(thread)
    return None if name is None else source.session(name)


def refuse_earlier_turns(messages: Sequence[BaseMessage]) -> None:
    """A fresh session would know nothing of the labels and budgets of those turns."""
    if any(message.type in ("ai", "tool") for message in messages):
        raise AuraError("these messages go on from earlier turns, so the run needs their `thread_id`")


def can_resume(config: RunnableConfig) -> bool:
    """Whether the graph that a node runs in saves checkpoints."""
    return bool(settings(config).get(CONFIG_KEY_CHECKPOINTER))


def is_in_node(config: RunnableConfig) -> bool:
    """Whether this is the configuration of a node, and not that of a caller."""
    return CONFIG_KEY_TASK_ID in settings(config)


def is_in_subgraph(config: RunnableConfig) -> bool:
    """Whether a node's graph was started by a node or tool of another."""
    return NS_SEP in settings(config).get("checkpoint_ns", "")


def latest_user_texts(messages: Sequence[BaseMessage]) -> list[str]:
    """What the user has typed since anyone else spoke. Summaries, feedback and workers only pose as the user."""
    typed: list[BaseMessage] = []
    for message in reversed(messages):
        if message.type == "system":
            continue
        is_posing = message.name == FEEDBACK_NAME or "lc_source" in message.additional_kwargs
        if not isinstance(message, HumanMessage) or is_posing or (typed and message.name != typed[0].name):
            break
        typed.append(message)
    return [str(message.text) for message in reversed(typed)]
