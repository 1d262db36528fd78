"""Thompson sampling among the edges that a contract has open."""

import random
import threading
from collections.abc import Collection, Mapping

from .decision import AuraError
from .session import Session


class NothingOpen(AuraError):
    """The contract would take none of the steps on offer."""


class ThompsonSampler:
    """Learns which way out of one branching point pays best. Each step has a Beta posterior, uniform at first.

    A choice is only a suggestion: the call that follows is decided like any other.
    """

    def __init__(self, *, seed: int | None = None, counts: Mapping[str, tuple[float, float]] | None = None) -> None:
        self.counts = dict(counts or {})
        """By step, the reward that it has earned and that it has missed. Pass it back in to go on learning."""
        self._random = random.Random(seed)
        self._lock = threading.Lock()

    def choose(self, session: Session, among: Collection[str] | None = None) -> str:
        """One of the session's open steps, and of `among` if that is given. Raises `NothingOpen` or `Unavailable`."""
        return self._draw(session.open_steps(), among)

    async def achoose(self, session: Session, among: Collection[str] | None = None) -> str:
        """As `choose`."""
        return self._draw(await session.aopen_steps(), among)

    def record(self, step: str, reward: float) -> None:
        """Notes how well a step went, from 0 to 1."""
        if not 0 <= reward <= 1:
            raise ValueError("a reward lies between 0 and 1")
        with self._lock:
            earned, missed = self.counts.get(step, (0, 0))
            self.counts[step] = (earned + reward, missed + 1 - reward)

    def _draw(self, open_steps: Collection[str], among: Collection[str] | None) -> str:
        steps = [step for step in open_steps if among is None or step in among]
        if not steps:
            raise NothingOpen(f"none of these steps is open; open now: {', '.join(open_steps) or 'nothing'}")
        with self._lock:
            counts = {step: self.counts.get(step, (0, 0)) for step in steps}
            return max(steps, key=lambda step: self._random.betavariate(counts[step][0] + 1, counts[step][1] + 1))
