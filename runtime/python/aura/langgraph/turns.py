"""The start and the end of an agent's turn."""

from collections.abc import Sequence
from functools import partial

from langchain_core.messages import BaseMessage, HumanMessage
from langgraph.config import get_config

from .._effects import Steps, blocking
from ..session import Session, enclosing
from .asking import decide_asking
from .runs import FEEDBACK_NAME, is_in_subgraph, latest_user_texts


def begin(session: Session, messages: Sequence[BaseMessage], from_user: bool | None) -> Steps[None]:
    """Reports the user's new messages. By default those of an inner agent are not the user's: a model may write them."""
    if from_user is None:
        from_user = not enclosing() and not is_in_subgraph(get_config())
    for text in latest_user_texts(messages) if from_user else ():
        yield from blocking(partial(session.user, text))


def finish(session: Session, may_retry: bool) -> Steps[HumanMessage | None]:
    """Decides the end of the turn. A denial is a message for the model if it `may_retry`, and else raises `Denied`."""
    if session._is_calling():
        return None
    decision = yield from decide_asking(session, lambda: blocking(session.end))
    if decision or not may_retry or decision.is_final:
        decision.enforce()
        return None
    return HumanMessage(f"You cannot finish yet.\n{decision.message}", name=FEEDBACK_NAME)
