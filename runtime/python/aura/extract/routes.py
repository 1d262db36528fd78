"""Guesses from a function's source where it sends the run."""

import ast
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

_LIST_TYPE = re.compile(r"\b(list|List|Sequence|tuple|Tuple)\b")


@dataclass
class Routes:
    """What a router returns, or a `Command` goes to."""

    names: list[str] = field(default_factory=list)
    is_computed: bool = False
    """Whether there may be other names."""
    several: bool = False
    may_be_none: bool = False


def read_routes(
    routes: Routes,
    value: ast.AST,
    text: Callable[[ast.AST], str | None],
    assigned: Callable[[str], Iterable[ast.expr]],
    is_send: Callable[[ast.Call], bool],
) -> None:
    """Adds what an expression names. `assigned` gives the values of a local variable."""
    waiting, followed = [value], set[str]()
    while waiting:
        match value := waiting.pop():
            case _ if name := text(value):
                routes.names.append(name)
            case ast.IfExp(body=one, orelse=other):
                waiting += [other, one]
            case ast.List(elts=items) | ast.Tuple(elts=items):
                routes.several = True
                # An empty list may be filled later.
                routes.may_be_none |= not items
                routes.is_computed |= not items and bool(followed)
                waiting += reversed(items)
            case ast.ListComp(elt=item):
                routes.several = routes.may_be_none = True
                waiting.append(item)
            case ast.BinOp(left=one, right=other):
                routes.is_computed = True
                waiting += [side for side in (other, one) if isinstance(side, ast.List | ast.ListComp)]
            case ast.Call() if is_send(value):
                pass
            case ast.Call(func=ast.Name(id="list" | "sorted" | "tuple") | ast.Attribute(attr="split")):
                routes.several = routes.may_be_none = routes.is_computed = True
            case ast.Name(id=name) if name in followed:
                pass
            case ast.Name(id=name) if values := list(assigned(name)):
                followed.add(name)
                waiting += reversed(values)
            case _:
                routes.is_computed = True


def read_annotation(routes: Routes, returns: ast.expr | None) -> None:
    """A router that says that it returns a list may do so where that could not be seen."""
    if returns and routes.is_computed and _LIST_TYPE.search(ast.unparse(returns)):
        routes.several = routes.may_be_none = True


def falls_through(body: list[ast.stmt]) -> bool:
    """Whether a function can end without a `return`."""
    match body[-1] if body else None:
        case ast.Return() | ast.Raise() | ast.While(test=ast.Constant(value=True)):
            return False
        case ast.If(body=one, orelse=other):
            return falls_through(one) or falls_through(other)
        case ast.With(body=inner) | ast.AsyncWith(body=inner):
            return falls_through(inner)
        case ast.Try(body=inner, orelse=other, handlers=handlers):
            return falls_through(inner + other) or any(falls_through(handler.body) for handler in handlers)
    return True
