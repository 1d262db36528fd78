"""The work of a call within a run, whether of a tool or of a node."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from langgraph.errors import GraphBubbleUp, ParentCommand

from .._effects import Steps
from ..decision import Decision
from ..session import Outcome, Session


def complete(session: Session, call: Decision, work: Callable[[], Any], read: Callable[[Any], Outcome]) -> Steps[Any]:
    """An interrupt cancels the call. A `ParentCommand` is how a subgraph succeeds, so its command is the result."""

    def unwrap(returned: Any) -> Outcome:
        if not isinstance(returned, ParentCommand):
            return read(returned)
        outcome = read(returned.args[0])
        return replace(outcome, output=lambda result: ParentCommand(outcome.output(result)))

    output = yield from session._complete(call, work, unwrap, (GraphBubbleUp,), (ParentCommand,))
    if isinstance(output, ParentCommand):
        raise output
    return output
