"""`ask` as a LangGraph interrupt.

LangGraph runs a node again to resume it, and hands out the values that it was resumed with by position. By then the
call may have other arguments, or its approval may have expired or been answered elsewhere. So each question leaves a
mark among those values: the one after the mark answers that approval and nothing else, and the node never sees it.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NoReturn

from langgraph._internal._constants import CONFIG_KEY_SCRATCHPAD, CONFIG_KEY_SEND, RESUME
from langgraph.config import get_config
from langgraph.types import Interrupt, interrupt

from .._effects import Steps, blocking
from ..decision import AuraError, Decision
from ..session import Session
from ..values import decode, encode
from .runs import can_resume, settings

_MARK = "__aura_asked__"
_NAMELESS = "LangGraph"


def answer(question: Interrupt, *, approved: bool, by: str) -> dict[str, Any]:
    """A person's answer to an interrupt of Aura's, for `Command(resume=…)`. Join several with `|`."""
    return {question.id: {"approval": question.value["approval"], "approved": approved, "by": by}}


def decide_asking(session: Session, decide: Callable[[], Steps[Decision]], args: object = None) -> Steps[Decision]:
    """Decides, and interrupts the run if a person has to answer."""
    if not can_resume(get_config()):
        return (yield from decide())
    asked, reply = _take_reply()
    decision, problem = (yield from decide()), None
    if (approval := decision.pending) and approval.id == asked:
        approved, by = _read(reply, approval.id)
        if approved is None:
            problem = "Resume with True, False or `aura.langgraph.answer(…)` for this interrupt."
        else:
            try:
                yield from blocking(partial(session.guard.approve if approved else session.guard.refuse, asked, by=by))
            except AuraError as error:
                if not approved:
                    return Decision("deny", decision.rules, f"{decision.message}\nA person has refused it.")
                problem = f"The approval was not recorded: {error}."
            else:
                decision = yield from decide()
    if approval := decision.pending:
        question = {
            "type": "aura.ask",
            "approval": approval.id,
            "expires_at": approval.expires_at,
            "tool": decision.tool or "end",
            "args": decode(encode(args, lenient=True)),
            "rules": list(decision.rules),
            "message": decision.message,
        }
        _ask(question | {"problem": problem} if problem else question)
    return decision


def _take_reply() -> tuple[str | None, object]:
    """The approval that was asked for last and the reply, which leave the node's resume values."""
    config = settings(get_config())
    values = config[CONFIG_KEY_SCRATCHPAD].resume
    marks = [at for at, value in enumerate(values) if isinstance(value, dict) and _MARK in value]
    if not marks:
        return None, None
    mark, *replies = values[marks[0] :]
    del values[marks[0] :]
    config[CONFIG_KEY_SEND]([(RESUME, list(values))])
    return mark[_MARK], replies[-1] if replies else config[CONFIG_KEY_SCRATCHPAD].get_null_resume(True)


def _read(reply: object, approval: str) -> tuple[bool | None, str]:
    """Whether the reply agrees, if it says, and who gave it."""
    fields = reply if isinstance(reply, Mapping) else {"approved": reply}
    approved, by = fields.get("approved"), fields.get("by", _NAMELESS)
    if isinstance(approved, bool) and isinstance(by, str) and fields.get("approval", approval) == approval:
        return approved, by
    return None, _NAMELESS


def _ask(question: Mapping[str, Any]) -> NoReturn:
    scratchpad = settings(get_config())[CONFIG_KEY_SCRATCHPAD]
    # What is still waiting answers an interrupt of the node's own.
    if (own := scratchpad.get_null_resume(True)) is not None:
        scratchpad.resume.append(own)
    scratchpad.resume.append({_MARK: question["approval"]})
    while True:
        interrupt(question)  # It saves the values one by one, and raises after the last.
