"""Guesses from a function's source what it does with the state. Nothing here is certain."""

import ast
import functools
import inspect
import linecache
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType, FunctionType
from typing import Any

from .routes import Routes, falls_through, read_annotation, read_routes

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

MANY_PAUSES = 100
"""Stands for a number of interrupts that the source does not fix."""

_MAX_HELPER_DEPTH = 3
# What these libraries' own functions do is known by their names.
_OPAQUE_MODULES = ("langgraph.types", "langchain_core", "pydantic")


@dataclass
class Survey:
    """What a node or a router seems to do."""

    is_readable: bool = False
    required: set[str] = field(default_factory=set)
    """Keys that it reads, and fails without."""
    tolerated: set[str] = field(default_factory=set)
    """Keys that it reads with `get`, or tests for."""
    passes_state: bool = False
    writes: set[str] = field(default_factory=set)
    hides_writes: bool = False
    sends: dict[str | None, set[str] | None] = field(default_factory=dict)
    """By the target of a `Send`, its payload's keys. `None` is one that is computed."""
    returns: Routes = field(default_factory=Routes)
    """Its value, read as a router's."""
    jumps: Routes | None = None
    """Where its commands go."""
    may_stay: bool = False
    """Whether it can return without a command that goes somewhere."""
    interrupts: int = 0
    graphs: list[Any] = field(default_factory=list)
    """The compiled graphs that it runs."""


def functions_of(runnable: object) -> list[Any]:
    """The callable behind a LangGraph node, a tool or a `RunnableLambda`, and then whatever that wraps."""
    found = [next(filter(None, (getattr(runnable, name, None) for name in ("func", "afunc", "coroutine"))), None)]
    while (outer := found[-1]) is not None and len(found) < 16:
        is_object = callable(outer) and not inspect.isroutine(outer) and not isinstance(outer, functools.partial)
        inner = [getattr(outer, name, None) for name in ("__func__", "__wrapped__", "func")]
        found.append(next(filter(None, inner), vars(type(outer)).get("__call__") if is_object else None))
    return [function for function in found if function is not None]


def survey(runnable: object) -> Survey:
    """Reads the function behind a runnable, and the helpers that it calls by name."""
    found, chain = Survey(), functions_of(runnable)
    if chain and isinstance(function := chain[-1], FunctionType) and (tree := _tree(function.__code__)):
        found.is_readable = True
        state = next((name for name in _parameters(tree) if name not in ("self", "cls")), None)
        _Reader(found, function, tree, {}).read(state, is_returned=True, depth=0)
        read_annotation(found.returns, getattr(tree, "returns", None))
    return found


@functools.cache
def _functions_in(path: str) -> dict[int, list[Function]]:
    by_line: dict[int, list[Function]] = {}
    try:
        module = ast.parse("".join(linecache.getlines(path)))
    except SyntaxError:
        return by_line
    for node in ast.walk(module):
        if isinstance(node, Function):
            by_line.setdefault(min(part.lineno for part in [node, *getattr(node, "decorator_list", ())]), []).append(
                node
            )
    return by_line


def _tree(code: CodeType) -> Function | None:
    on_line = _functions_in(code.co_filename).get(code.co_firstlineno, [])
    named = [tree for tree in on_line if getattr(tree, "name", "<lambda>") == code.co_name]
    if len(named) > 1 and hasattr(code, "co_positions"):
        # Of the lambdas on one line, it is the last to begin that has all its instructions.
        spots = [(line, start) for line, _, start, end in code.co_positions() if start != end]
        named = [tree for tree in named if spots and all(_holds(tree, spot) for spot in spots)]
        return max(named, key=lambda tree: tree.col_offset, default=None)
    return named[0] if len(named) == 1 else None


def _holds(tree: Any, spot: tuple[Any, Any]) -> bool:
    return bool((tree.lineno, tree.col_offset) <= spot < (tree.end_lineno, tree.end_col_offset))


def _parameters(tree: Function) -> list[str]:
    return [parameter.arg for parameter in (*tree.args.posonlyargs, *tree.args.args)]


def _returned(node: ast.AST) -> Iterator[ast.expr]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Return):
            yield child.value or ast.Constant(None)
        elif not isinstance(child, Function):
            yield from _returned(child)


def _is_graph(value: object) -> bool:
    return any(kind.__name__ == "CompiledStateGraph" for kind in type(value).__mro__)


class _Reader:
    def __init__(self, found: Survey, function: FunctionType, tree: Function, seen: dict[object, int]) -> None:
        """`seen` has the helpers that have been read, each with its interrupts."""
        self._found, self._function, self._tree, self._seen = found, function, tree, seen
        self._parents = {child: parent for parent in ast.walk(tree) for child in ast.iter_child_nodes(parent)}
        self._delegates: set[ast.AST] = set()
        """The calls whose value is returned."""

    def read(self, state: str | None, is_returned: bool, depth: int) -> None:
        if is_returned:
            for value in [self._tree.body] if isinstance(self._tree, ast.Lambda) else _returned(self._tree):
                self._output(value, set())
                if not (isinstance(value, ast.Call) and self._helper(value)):
                    self._routes(self._found.returns, value)
            self._found.may_stay |= not isinstance(self._tree, ast.Lambda) and falls_through(self._tree.body)
        for node in self._parents:
            if isinstance(node, ast.Call):
                self._call(node, state, depth)
            elif isinstance(node, ast.Name) and node.id == state and isinstance(node.ctx, ast.Load):
                self._use(node)

    def _resolve(self, node: ast.AST) -> Any:
        """The value of a literal, or of a name from outside the function."""
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Attribute) and inspect.ismodule(module := self._resolve(node.value)):
            return vars(module).get(node.attr)
        if not isinstance(node, ast.Name) or node.id in self._function.__code__.co_varnames:
            return None
        cells = dict(zip(self._function.__code__.co_freevars, self._function.__closure__ or (), strict=True))
        try:
            return cells[node.id].cell_contents if node.id in cells else self._function.__globals__.get(node.id)
        except ValueError:
            return None

    def _text(self, node: ast.AST | None) -> str | None:
        return value if node and isinstance(value := self._resolve(node), str) else None

    def _callee(self, call: ast.Call) -> str:
        written = getattr(call.func, "id", None) or getattr(call.func, "attr", "")
        return str(getattr(self._resolve(call.func), "__name__", written))

    def _helper(self, call: ast.Call) -> tuple[FunctionType, Function] | None:
        function = self._resolve(call.func)
        if not isinstance(function, FunctionType) or (function.__module__ or "").startswith(_OPAQUE_MODULES):
            return None
        return (function, tree) if (tree := _tree(function.__code__)) else None

    def _routes(self, routes: Routes, value: ast.AST) -> None:
        read_routes(routes, value, self._text, self._assigned, lambda call: self._callee(call) == "Send")

    def _assigned(self, name: str) -> list[ast.expr]:
        """The values of a local variable, if each is given by a plain assignment."""
        stores = [
            parent
            for node, parent in self._parents.items()
            if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store)
        ]
        values = [it.value for it in stores if isinstance(it, ast.Assign | ast.AnnAssign) and it.value]
        return values if len(values) == len(stores) else [*values, ast.Constant(None)]

    def _is_in_loop(self, node: ast.AST) -> bool:
        parent = self._parents.get(node)
        loops = ast.For | ast.AsyncFor | ast.While | ast.ListComp | ast.DictComp | ast.GeneratorExp
        return parent is not None and (isinstance(parent, loops) or self._is_in_loop(parent))

    def _use(self, state: ast.Name) -> None:
        parent, found = self._parents[state], self._found
        around = self._parents.get(parent)
        match parent:
            case ast.Subscript(slice=index, ctx=context) if parent.value is state and (key := self._text(index)):
                if isinstance(context, ast.Load) or isinstance(around, ast.AugAssign):
                    found.required.add(key)
            case ast.Attribute(attr="get") if isinstance(around, ast.Call) and (
                key := self._text(around.args[0] if around.args else None)
            ):
                found.tolerated.add(key)
            case ast.Attribute(attr=key) if not (isinstance(around, ast.Call) and around.func is parent):
                if isinstance(parent.ctx, ast.Load) or isinstance(around, ast.AugAssign):
                    found.required.add(key)
            case ast.Compare(left=left, ops=[ast.In() | ast.NotIn()]) if key := self._text(left):
                found.tolerated.add(key)
            case ast.Call(args=args) if state in args and self._helper(parent):
                pass
            case _:
                found.passes_state = True

    def _call(self, call: ast.Call, state: str | None, depth: int) -> None:
        name, found = self._callee(call), self._found
        keywords = {keyword.arg: keyword.value for keyword in call.keywords}
        if name == "Send":
            parts = dict(zip(("node", "arg"), call.args, strict=False)) | keywords
            target, payload = self._text(parts.get("node")), parts.get("arg")
            keys = [self._text(key) for key in payload.keys] if isinstance(payload, ast.Dict) else [None]
            known = found.sends.get(target, set())
            found.sends[target] = None if None in keys or known is None else known | set(filter(None, keys))
        elif name == "Command":
            if "goto" in keywords and "graph" not in keywords:
                found.jumps = found.jumps or Routes()
                self._routes(found.jumps, keywords["goto"])
        elif name == "interrupt":
            found.interrupts += MANY_PAUSES if self._is_in_loop(call) else 1
        elif isinstance(call.func, ast.Attribute) and _is_graph(graph := self._resolve(call.func.value)):
            found.graphs.append(graph)
        elif helper := self._helper(call):
            pairs = zip(_parameters(helper[1]), call.args, strict=False)
            inner = next((name for name, value in pairs if isinstance(value, ast.Name) and value.id == state), None)
            visit = (helper[0], inner, call in self._delegates)
            if depth >= _MAX_HELPER_DEPTH:
                found.passes_state |= inner is not None
                found.hides_writes |= call in self._delegates
                found.returns.is_computed |= call in self._delegates
            elif visit in self._seen:
                found.interrupts += self._seen[visit]
            else:
                before, self._seen[visit] = found.interrupts, 0
                _Reader(found, *helper, self._seen).read(inner, call in self._delegates, depth + 1)
                self._seen[visit] = found.interrupts - before
            found.interrupts += MANY_PAUSES * bool(self._seen.get(visit) and self._is_in_loop(call))

    def _output(self, value: ast.AST, followed: set[str]) -> None:
        found = self._found
        found.may_stay |= not self._may_jump(value)
        match value:
            case ast.Dict(keys=keys):
                found.writes.update(filter(None, map(self._text, keys)))
                found.hides_writes |= not all(map(self._text, keys))
            case ast.IfExp(body=one, orelse=other):
                self._output(one, followed)
                self._output(other, followed)
            case ast.Await(value=inner):
                self._output(inner, followed)
            case ast.List() | ast.Tuple() | ast.ListComp() | ast.BinOp():
                found.hides_writes = True
            case ast.Call(keywords=keywords) if self._callee(value) == "Command":
                may_stay = found.may_stay
                for update in (keyword.value for keyword in keywords if keyword.arg == "update"):
                    self._output(update, followed)
                found.may_stay = may_stay
            case ast.Call() if self._helper(value):
                self._delegates.add(value)
            case ast.Call(args=[], keywords=keywords) if self._callee(value) == "dict" or inspect.isclass(
                self._resolve(value.func)
            ):
                found.writes.update(keyword.arg for keyword in keywords if keyword.arg)
            case ast.Name(id=name) if (
                name in self._function.__code__.co_varnames or name in self._function.__code__.co_cellvars
            ):
                if name not in followed:
                    self._variable(name, followed | {name})
            case ast.Constant() | ast.Name():
                pass
            case _:
                found.hides_writes = True

    def _may_jump(self, value: ast.AST) -> bool:
        """Whether a returned value is a command that goes somewhere, or leads to values that are read in turn."""
        if isinstance(value, ast.Call):
            return bool(self._helper(value)) or any(keyword.arg == "goto" for keyword in value.keywords)
        return isinstance(value, ast.IfExp | ast.Await) or (
            isinstance(value, ast.Name) and bool(self._assigned(value.id))
        )

    def _variable(self, name: str, followed: set[str]) -> None:
        """A returned variable holds what is assigned to it, and to its keys."""
        self._found.hides_writes |= name in _parameters(self._tree)
        for node, parent in self._parents.items():
            if not isinstance(node, ast.Name) or node.id != name:
                continue
            match parent:
                case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value) if value is not node:
                    self._output(value, followed)
                case ast.Subscript(slice=index, ctx=ast.Store()) if key := self._text(index):
                    self._found.writes.add(key)
                case ast.Attribute(attr=key, ctx=ast.Store()):
                    self._found.writes.add(key)
                case ast.Subscript(ctx=ast.Store()) | ast.Attribute(attr="update" | "setdefault"):
                    self._found.hides_writes = True
