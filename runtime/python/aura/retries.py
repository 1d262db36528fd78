"""The verified retry loop: the model proposes, Aura decides, and a denial is the next proposal's feedback."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from ._effects import Steps, arun, calling, run
from .decision import Decision, Denied
from .session import Session

Tools = Mapping[str, Callable[..., Any]]


class Proposal(NamedTuple):
    """A call that the model wants to make."""

    tool: str
    args: Mapping[str, Any]


@dataclass(frozen=True)
class Verified:
    """A proposal whose call and result both went ahead."""

    proposal: Proposal
    value: Any
    denials: tuple[Decision, ...]
    """Of the proposals before it."""


class Exhausted(Denied):
    """Every try was denied. `decision` is the last of `denials`."""

    def __init__(self, denials: Sequence[Decision]) -> None:
        super().__init__(denials[-1])
        self.denials = tuple(denials)
        self.args = (self.denials,)


def retry(
    session: Session, propose: Callable[[Sequence[Decision]], Proposal], tools: Tools, *, tries: int = 3
) -> Verified:
    """Calls `propose` with the denials so far until a proposal's call and result go ahead, at most `tries` times.

    Raises `Exhausted` after that. What no other proposal would mend is raised at once: `ApprovalRequired`, a `Denied`
    for want of a decision, and a tool's own exception.
    """
    return run(_retry(session, propose, tools, tries))


async def aretry(
    session: Session,
    propose: Callable[[Sequence[Decision]], Proposal | Awaitable[Proposal]],
    tools: Tools,
    *,
    tries: int = 3,
) -> Verified:
    """As `retry`. `propose` and the tools may be async."""
    return await arun(_retry(session, propose, tools, tries))


def _retry(session: Session, propose: Callable[[Sequence[Decision]], Any], tools: Tools, tries: int) -> Steps[Verified]:
    if tries < 1:
        raise ValueError("`tries` must be at least 1")
    denials: list[Decision] = []
    for _ in range(tries):
        proposal = Proposal(*(yield from calling(lambda: propose(tuple(denials)))))
        if proposal.tool not in tools:
            decision = Decision.denial("unknown_node", f"The tools are: {', '.join(tools)}.")
        elif decision := (yield from session._start(*proposal)):
            id = decision.id
            try:
                value = yield from session._complete(decision, partial(tools[proposal.tool], **proposal.args))
                return Verified(proposal, value, tuple(denials))
            except Denied as denied:
                # The denial of a call within the tool is the tool's own exception.
                if (decision := denied.decision).id != id:
                    raise
        if decision.is_final:
            decision.enforce()
        denials.append(decision)
    raise Exhausted(denials)
