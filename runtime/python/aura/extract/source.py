"""Guesses from a function's source what it does with the state. Nothing here is certain."""

import ast
import functools
import inspect
import linecache
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType, FunctionType
from typing import Any

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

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
    jumps: bool = False
    returns_several: bool = False
    interrupts: int = 0


def functions_of(runnable: object) -> list[Any]:
    """The callable behind a LangGraph node or a `RunnableLambda`, and then whatever that wraps."""
    found = [getattr(runnable, "func", None) or getattr(runnable, "afunc", None)]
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
        _Reader(found, function, tree, set()).read(state, is_returned=True, depth=0)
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
    return named[0] if len(named) == 1 else None


def _parameters(tree: Function) -> list[str]:
    return [parameter.arg for parameter in (*tree.args.posonlyargs, *tree.args.args)]


def _returned(node: ast.AST) -> Iterator[ast.expr]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Return) and child.value:
            yield child.value
        elif not isinstance(child, Function):
            yield from _returned(child)


class _Reader:
    def __init__(self, found: Survey, function: FunctionType, tree: Function, seen: set[object]) -> None:
        self._found, self._function, self._tree, self._seen = found, function, tree, seen
        self._parents = {child: parent for parent in ast.walk(tree) for child in ast.iter_child_nodes(parent)}
        self._delegates: set[ast.AST] = set()
        """The calls whose value is returned."""

    def read(self, state: str | None, is_returned: bool, depth: int) -> None:
        if is_returned:
            for value in [self._tree.body] if isinstance(self._tree, ast.Lambda) else _returned(self._tree):
                self._output(value, set())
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
            found.jumps |= "goto" in keywords and "graph" not in keywords
            found.returns_several |= isinstance(keywords.get("goto"), ast.List | ast.Tuple | ast.ListComp)
        elif name == "interrupt":
            found.interrupts += 1
        elif helper := self._helper(call):
            pairs = zip(_parameters(helper[1]), call.args, strict=False)
            inner = next((name for name, value in pairs if isinstance(value, ast.Name) and value.id == state), None)
            visit = (helper[0], inner, call in self._delegates)
            if depth >= _MAX_HELPER_DEPTH:
                found.passes_state |= inner is not None
                found.hides_writes |= call in self._delegates
            elif visit not in self._seen:
                self._seen.add(visit)
                _Reader(found, *helper, self._seen).read(inner, call in self._delegates, depth + 1)

    def _output(self, value: ast.AST, followed: set[str]) -> None:
        found = self._found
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
                found.returns_several = found.hides_writes = True
            case ast.Call(keywords=keywords) if self._callee(value) == "Command":
                for update in (keyword.value for keyword in keywords if keyword.arg == "update"):
                    self._output(update, followed)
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
