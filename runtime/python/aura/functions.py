"""The decorator for plain functions."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any, TypeVar, cast, overload

from ._effects import Steps, arun, run
from .decision import AuraError
from .session import Session, current

F = TypeVar("F", bound=Callable[..., Any])


@overload
def guarded(function: F, /) -> F: ...
@overload
def guarded(
    *, name: str | None = None, session: Session | None = None, ignore: Collection[str] = ()
) -> Callable[[F], F]: ...
def guarded(
    function: F | None = None,
    /,
    *,
    name: str | None = None,
    session: Session | None = None,
    ignore: Collection[str] = (),
) -> F | Callable[[F], F]:
    """Makes each call of a function a call of the node `name`, by default the function's own. Raises `Denied`.

    It is decided in `session`, or else in that of the enclosing `with` block. The arguments are the function's
    parameters, defaults included, less `self`, `cls` and those in `ignore`.
    """

    def decorate(function: F) -> F:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator cannot be guarded: it would run after its result was decided")
        signature, tool = inspect.signature(function), name or function.__name__
        hidden = {*ignore, *({"self", "cls"} & set(list(signature.parameters)[:1]))}

        def steps(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Steps[Any]:
            chosen = session or current()
            if chosen is None:
                raise AuraError(f"`{tool}` is guarded: call it within `with guard.session(…):`")
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            arguments: dict[str, Any] = {}
            for key, value in bound.arguments.items():
                is_rest = signature.parameters[key].kind is inspect.Parameter.VAR_KEYWORD
                members = {} if key in hidden else value if is_rest else {key: value}
                if clash := arguments.keys() & members.keys():
                    raise TypeError(f"`{tool}` got two arguments named `{clash.pop()}`")
                arguments |= members
            return chosen._run(tool, arguments, lambda: function(*args, **kwargs))

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            return run(steps(args, kwargs))

        @functools.wraps(function)
        async def acall(*args: Any, **kwargs: Any) -> Any:
            return await arun(steps(args, kwargs))

        return cast(F, acall if inspect.iscoroutinefunction(function) else call)

    return decorate if function is None else decorate(function)
