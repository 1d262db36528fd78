"""Lets one piece of logic serve sync and async callers: it is a generator that yields whatever has to wait."""

import asyncio
import functools
import inspect
import os
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, cast

T = TypeVar("T")


@functools.cache
def _threads(process: int) -> ThreadPoolExecutor:
    """A held call keeps its thread until a result arrives on another, so the loop's own small pool would starve."""
    return ThreadPoolExecutor(max_workers=4096, thread_name_prefix="aura")


@dataclass(frozen=True)
class _Effect:
    work: Callable[[], Any]
    blocks: bool


Steps: TypeAlias = Generator[_Effect, Any, T]


def blocking(work: Callable[[], T]) -> Steps[T]:
    """Work that an event loop must leave to a thread."""
    outcome: T = yield _Effect(work, blocks=True)
    return outcome


def calling(work: Callable[[], Any]) -> Steps[Any]:
    """The user's code. An async caller awaits what it returns, if that can be awaited."""
    return (yield _Effect(work, blocks=False))


def _advance(resume: Callable[[Any], _Effect], outcome: Any) -> _Effect | StopIteration:
    try:
        return resume(outcome)
    except StopIteration as stop:
        return stop


def run(steps: Steps[T]) -> T:
    """Takes the steps on this thread."""
    step = _advance(steps.send, None)
    while isinstance(step, _Effect):
        try:
            outcome = step.work()
            if inspect.iscoroutine(outcome):
                outcome.close()
                raise TypeError("an async function needs the async form of this call")
            resume: Callable[[Any], _Effect] = steps.send
        except BaseException as error:  # noqa: BLE001 - it is raised within the steps
            resume, outcome = steps.throw, error
        step = _advance(resume, outcome)
    return cast(T, step.value)


async def arun(steps: Steps[T]) -> T:
    """Takes the steps without blocking the event loop."""
    step = _advance(steps.send, None)
    resume: Callable[[Any], _Effect]
    while isinstance(step, _Effect):
        try:
            resume, outcome = steps.send, await _await(step)
        except BaseException as error:  # noqa: BLE001 - it is raised within the steps
            resume, outcome = steps.throw, error
        step = _advance(resume, outcome)
    return cast(T, step.value)


async def _await(effect: _Effect) -> Any:
    if not effect.blocks:
        outcome = effect.work()
        return await outcome if inspect.isawaitable(outcome) else outcome
    future = asyncio.get_running_loop().run_in_executor(_threads(os.getpid()), effect.work)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        # A thread cannot be stopped, and a call must have started before it can be cancelled.
        await asyncio.wait([future])
        raise
