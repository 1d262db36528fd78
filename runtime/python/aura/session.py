"""One conversation, or one thread of a graph."""

from __future__ import annotations

import logging
import os
import uuid
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from ._effects import Steps, arun, blocking, calling, run
from .decision import Decision, Denied, ToolError, Unavailable
from .outline import Signature
from .values import Json, encode, restore

if TYPE_CHECKING:
    from .guard import Guard

Arguments = Mapping[str, Any] | Json

# An id that the sidecar refused would also be that of a cancellation which can never be sent.
_MAX_ID_LENGTH = 256

_entered: ContextVar[tuple[Session, ...]] = ContextVar("aura_entered", default=())
_calling: ContextVar[tuple[Session, ...]] = ContextVar("aura_calling", default=())


def current() -> Session | None:
    """The session of the innermost `with` block or guarded call."""
    return next(reversed(_entered.get()), None)


def enclosing() -> tuple[Session, ...]:
    """The sessions whose guarded calls the running code is part of."""
    return _calling.get()


@dataclass(frozen=True)
class Outcome:
    """What a call's work gave, as an adapter reads it."""

    value: object
    """What rules see."""
    output: Callable[[Decision], Any] = lambda result: result.value
    """What the caller gets, once the result has gone ahead."""
    failed: bool = False


class Session:
    """Reports events, and gives their decisions. Where there is no decision to be had, it gives a denial.

    Within `with session:`, functions marked `aura.guarded` are decided here.
    """

    def __init__(
        self, guard: Guard, name: str, context: Mapping[str, Any] | None, cwd: str | os.PathLike[str] | None
    ) -> None:
        self.guard = guard
        self.name = name
        is_bare = context is None and cwd is None
        self._opening = None if is_bare else self._event("open", context=context, cwd=cwd)

    def user(self, text: str) -> None:
        """Reports what the user typed. Never pass what a model or a tool wrote."""
        self._tell(self._event("user", text=Json(encode(text, lenient=True))))

    def call(self, tool: str, args: Arguments | None = None, *, id: str | None = None) -> Decision:
        """Decides a call. One that goes ahead is running until its `result` or `cancel`."""
        id = id if id and len(id) <= _MAX_ID_LENGTH and id.isascii() else uuid.uuid4().hex
        try:
            event = self._event("call", id=id, tool=tool, args=args)
        except (ValueError, RecursionError) as error:
            return replace(Decision.unsendable(error), id=id, tool=tool)
        return replace(self._decide(event, self._event("cancel", id=id)), id=id, tool=tool)

    def result(self, call: Decision, value: object = None, *, error: bool = False) -> Decision:
        """Decides what a call gave. The model gets the decision's `value` if it goes ahead, and else its `message`."""
        try:
            event = self._event("result", id=call.id, value=Json(encode(value, lenient=True)), error=error)
        except Exception as cause:  # noqa: BLE001 - the result's own code may raise anything
            return self._give_up(call, cause)
        decision = self._decide(event, self._event("cancel", id=call.id), is_running=True)
        shown = restore(value, decision.value) if decision.rewritten else value
        return replace(decision, id=call.id, tool=call.tool, value=shown if decision else None)

    def cancel(self, call: Decision) -> None:
        """Gives up on a running call."""
        self._tell(self._event("cancel", id=call.id))

    def end(self) -> Decision:
        """Decides whether the agent may finish its turn."""
        return self._decide(self._event("end"))

    def open_steps(self) -> tuple[str, ...]:
        """The steps that the flows and the workflow would take now, guards and rules aside. Raises `Unavailable`."""
        return self.guard._standing(self.name).open_steps

    def run(self, tool: str, args: Mapping[str, Any], function: Callable[..., Any]) -> Any:
        """Decides the call, runs `function(**args)` and decides its result. Raises `Denied`."""
        return run(self._run(tool, args, lambda: function(**args)))

    async def auser(self, text: str) -> None:
        """As `user`."""
        await arun(blocking(lambda: self.user(text)))

    async def acall(self, tool: str, args: Arguments | None = None, *, id: str | None = None) -> Decision:
        """As `call`."""
        return await arun(self._start(tool, args, id))

    async def aresult(self, call: Decision, value: object = None, *, error: bool = False) -> Decision:
        """As `result`."""
        return await arun(blocking(lambda: self.result(call, value, error=error)))

    async def acancel(self, call: Decision) -> None:
        """As `cancel`."""
        await arun(blocking(lambda: self.cancel(call)))

    async def aend(self) -> Decision:
        """As `end`."""
        return await arun(blocking(self.end))

    async def aopen_steps(self) -> tuple[str, ...]:
        """As `open_steps`."""
        return await arun(blocking(self.open_steps))

    async def arun(self, tool: str, args: Mapping[str, Any], function: Callable[..., Any]) -> Any:
        """As `run`. The function may be async."""
        return await arun(self._run(tool, args, lambda: function(**args)))

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _entered.set(_entered.get()[:-1])

    def __repr__(self) -> str:
        return f"Session({self.name!r})"

    def _event(self, kind: str, **fields: object) -> str:
        return encode({"session": self.name, "type": kind, **fields})

    def _open(self) -> None:
        # Each of several threads may send it: only a session's first `open` counts.
        if (opening := self._opening) is not None:
            self.guard._tell(self.name, opening)
            self._opening = None

    def _tell(self, event: str) -> None:
        self._open()
        self.guard._tell(self.name, event)

    def _decide(self, event: str, undo: str | None = None, is_running: bool = False) -> Decision:
        self._open()
        return self.guard._decide(self.name, event, undo, is_running)

    def _is_calling(self) -> bool:
        """Whether the running code is part of one of this session's calls, and so has no turn of its own."""
        return any(outer.guard is self.guard and outer.name == self.name for outer in enclosing())

    def _signature(self, tool: str) -> Steps[Signature]:
        """Raises `Denied` if the contract cannot be had."""
        try:
            outline = yield from blocking(self.guard._recent_outline)
        except Unavailable as error:
            raise Denied(self.guard._unavailable(error)) from error
        return outline.nodes.get(tool, Signature())

    def _start(self, tool: str, args: Arguments | None, id: str | None = None) -> Steps[Decision]:
        """As `call`, but a caller that is cancelled meanwhile leaves nothing running."""
        decided: list[Decision] = []
        try:
            yield from blocking(lambda: decided.append(self.call(tool, args, id=id)))
        except BaseException as error:
            if any(decided) and not isinstance(error, GeneratorExit):
                yield from blocking(lambda: self.cancel(decided[0]))
            raise
        return decided[0]

    def _complete(
        self,
        call: Decision,
        work: Callable[[], Any],
        read: Callable[[Any], Outcome] = Outcome,
        pauses: tuple[type[Exception], ...] = (),
        exits: tuple[type[Exception], ...] = (),
    ) -> Steps[Any]:
        """The one way through a call that has started: does its work, and decides what that gives or raises.

        Raises `Denied` unless that goes ahead. Whatever happens, the call does not stay running. Of the exceptions that
        are no failure, `pauses` cancel the call, and `exits` are read as what it gave.
        """
        returned = failure = None
        try:
            returned = yield from self._within(work)
        except exits as exit:
            returned = exit
        except GeneratorExit:
            raise
        except BaseException as error:
            if isinstance(error, pauses) or not isinstance(error, Exception):
                yield from blocking(lambda: self.cancel(call))
                raise
            failure = error
        try:
            outcome = read(returned) if failure is None else Outcome(str(failure), failed=True)
        except Exception as cause:  # noqa: BLE001 - the result's own code may raise anything
            raise Denied((yield from blocking(partial(self._give_up, call, cause)))) from None
        result = (yield from blocking(lambda: self.result(call, outcome.value, error=outcome.failed))).enforce()
        if failure is not None:
            # Out here, another exception has no link to the one that it hides.
            raise ToolError(result.value) if result.rewritten else failure
        return outcome.output(result)

    def _give_up(self, call: Decision, cause: Exception) -> Decision:
        """Denies a result that rules cannot see. The cause may quote it, so the model does not get that."""
        logging.getLogger("aura").error("a result of `%s` cannot be decided", call.tool, exc_info=cause)
        self.cancel(call)
        denial = Decision.denial("result_type", "The result has no JSON form, or is too large.")
        return replace(denial, id=call.id, tool=call.tool)

    def _within(self, work: Callable[[], Any]) -> Steps[Any]:
        outer = _calling.get()
        _calling.set((*outer, self))
        try:
            with self:
                return (yield from calling(work))
        finally:
            _calling.set(outer)

    def _run(self, tool: str, args: Arguments, work: Callable[[], Any]) -> Steps[Any]:
        return (yield from self._complete((yield from self._start(tool, args)).enforce(), work))
