"""What the engine in this process and the client of a sidecar have in common."""

import logging
import os
import threading
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Self, TypeVar

from ._effects import arun, blocking
from .decision import UNAVAILABLE, Approval, AuraError, Decision, Unavailable
from .outline import Outline, Standing
from .session import Session

T = TypeVar("T")

_log = logging.getLogger("aura")

# A sidecar can reload its contract.
_OUTLINE_SECONDS = 5

# It is held only for moments. A fork waits for it, since the child could never release another thread's lock.
_lock = threading.Lock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class Guard(ABC):
    """One contract and its history. It can be shared between threads and tasks."""

    def __init__(self) -> None:
        self._lock = _lock
        self._unsent: dict[str, dict[str, str]] = {}
        """By session and idempotency key, the events that have to arrive before the next decision."""
        self._outline: tuple[float, Outline] | None = None

    def session(
        self,
        name: str | None = None,
        *,
        context: Mapping[str, Any] | None = None,
        cwd: str | os.PathLike[str] | None = None,
    ) -> Session:
        """The session of that name, or a fresh one. `context` and `cwd` count only if it has had no event yet."""
        return Session(self, uuid.uuid4().hex if name is None else name, context, cwd)

    def approve(self, approval: Approval | str, *, by: str) -> None:
        """Grants an approval in a person's name. The same call can then be made, once."""
        self._settle(approval, True, by)

    def refuse(self, approval: Approval | str, *, by: str) -> None:
        """Refuses an approval in a person's name. That holds until it expires."""
        self._settle(approval, False, by)

    async def aapprove(self, approval: Approval | str, *, by: str) -> None:
        """As `approve`."""
        await arun(blocking(lambda: self.approve(approval, by=by)))

    async def arefuse(self, approval: Approval | str, *, by: str) -> None:
        """As `refuse`."""
        await arun(blocking(lambda: self.refuse(approval, by=by)))

    def _recent_outline(self) -> Outline:
        if self._outline is None or time.monotonic() > self._outline[0]:
            self._outline = (time.monotonic() + _OUTLINE_SECONDS, _read(Outline.read, self._nodes()))
        return self._outline[1]

    def _standing(self, session: str) -> Standing:
        self._flush(session)
        return _read(Standing.read, self._steps(session))

    def _settle(self, approval: Approval | str, grant: bool, by: str) -> None:
        if not by.strip():
            raise AuraError("`by` must name the person who answers")
        self._answer(approval if isinstance(approval, str) else approval.id, grant, by.strip())

    def _tell(self, session: str, event: str) -> None:
        """Reports an event that takes no decision. If that fails, the session's next decision tries again first."""
        self._owe(session, event)
        try:
            self._flush(session)
        except Unavailable as error:
            _log.warning("an event is not recorded yet: %s", error)

    def _owe(self, session: str, event: str) -> None:
        with self._lock:
            self._unsent.setdefault(session, {})[uuid.uuid4().hex] = event

    def _flush(self, session: str) -> None:
        with self._lock:
            unsent = list(self._unsent.get(session, {}).items())
        for key, event in unsent:
            self._submit(event, key)
            with self._lock:
                self._unsent.get(session, {}).pop(key, None)
                if not self._unsent.get(session):
                    self._unsent.pop(session, None)

    def _decide(self, session: str, event: str, undo: str | None = None, is_running: bool = False) -> Decision:
        """Decides an event. Without an answer, the event `undo` follows if its call `is_running`, or may be by now."""
        try:
            self._flush(session)
            is_running = True
            return _read(Decision.read, self._submit(event, None))
        except BaseException as error:
            if undo is not None and is_running:
                self._owe(session, undo)
            if not isinstance(error, Unavailable):
                raise
            return self._unavailable(error)

    @staticmethod
    def _unavailable(error: Unavailable) -> Decision:
        # The cause may name hosts and files, so it goes to the log and not to the model.
        _log.error("denied for want of a decision: %s", error)
        return Decision.denial(UNAVAILABLE, "Aura could not decide. Try again later.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None:
        """Lets go of the store or the connections."""

    @abstractmethod
    def _submit(self, event: str, idempotency_key: str | None) -> Mapping[str, Any]: ...

    @abstractmethod
    def _nodes(self) -> Mapping[str, Any]: ...

    @abstractmethod
    def _steps(self, session: str) -> Mapping[str, Any]: ...

    @abstractmethod
    def _answer(self, approval: str, grant: bool, by: str) -> None: ...


def _read(reader: Callable[[Mapping[str, Any]], T], answer: Mapping[str, Any]) -> T:
    try:
        return reader(answer)
    except (AttributeError, LookupError, TypeError) as error:
        raise Unavailable(f"the answer is not that of `aura serve`: {error!r}") from None
