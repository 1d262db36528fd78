"""Describes an LCEL runnable. Its parts pass values, not keys, so the document has no state."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables import (
    RunnableAssign,
    RunnableBranch,
    RunnableLambda,
    RunnableParallel,
    RunnableSequence,
    RunnableWithFallbacks,
)
from langchain_core.runnables.base import RunnableBindingBase, RunnableEach
from langchain_core.runnables.retry import RunnableRetry

from .facts import Facts, node_document
from .source import functions_of


class _Span(NamedTuple):
    """The node by which a part is entered, and the one by which it is left."""

    first: str
    last: str


def describe_chain(runnable: Any, facts: Facts) -> dict[str, Any]:
    """The document of a runnable, less its name."""
    chain = _Chain(facts)
    span = chain.add(runnable)
    chain.link("__start__", span.first)
    chain.link(span.last, "__end__")
    return {"state": [], "nodes": chain.nodes, "edges": chain.edges, "max_steps": facts.max_steps, "notes": []}


class _Chain:
    def __init__(self, facts: Facts) -> None:
        self.nodes: list[dict[str, Any]] = []
        self.edges: list[dict[str, Any]] = []
        self._facts = facts
        self._counts: Counter[str] = Counter()

    def link(self, source: str, to: str, kind: str = "next") -> None:
        self.edges.append({"kind": kind, "from": source, "to": to})

    def add(self, part: Any, name: str | None = None) -> _Span:
        before = len(self.nodes)
        match part:
            case RunnableSequence():
                spans = [self.add(step) for step in part.steps]
                for earlier, later in pairwise(spans):
                    self.link(earlier.last, later.first)
                return _Span(spans[0].first, spans[-1].last)
            case RunnableParallel() if part.steps__:
                fork, spans = self._junction("parallel"), [self.add(step) for step in part.steps__.values()]
                join = self._junction("joined")
                for span in spans:
                    self.link(fork, span.first)
                kind, sources = ("join", [span.last for span in spans]) if len(spans) > 1 else ("next", spans[0].last)
                self.edges.append({"kind": kind, "from": sources, "to": join})
                return _Span(fork, join)
            case RunnableBranch():
                fork = self._junction("branch")
                spans = [self.add(step) for step in (*(step for _, step in part.branches), part.default)]
                self.edges.append({"kind": "choice", "from": fork, "routes": [{"to": span.first} for span in spans]})
                return _Span(fork, self._merge(spans))
            case RunnableWithFallbacks():
                spans = [self.add(part.runnable, name)]
                for fallback in part.fallbacks:
                    failing, before = self.nodes[before:], len(self.nodes)
                    spans.append(self.add(fallback))
                    for node in failing:
                        self.link(node["name"], spans[-1].first, "failure")
                return _Span(spans[0].first, self._merge(spans))
            case RunnableRetry():
                span = self.add(part.bound, name)
                for node in self.nodes[before:]:
                    node["retries"] = (node.get("retries", 0) + 1) * part.max_attempt_number - 1
                return span
            case RunnableEach():
                fork, span = self._junction("map"), self.add(part.bound)
                self.edges.append({"kind": "choice", "from": fork, "routes": [{"to": span.first, "each": True}]})
                return _Span(fork, span.last)
            case RunnableBindingBase():
                return self.add(part.bound, name or part.config.get("run_name"))
            case RunnableAssign():
                return self.add(part.mapper)
        return self._leaf(part, name or part.get_name())

    def _leaf(self, part: Any, wanted: str) -> _Span:
        name = self._name(wanted)
        node = node_document(name, self._facts.of_node(name, *reversed(functions_of(part)), part))
        if isinstance(part, BaseLanguageModel):
            node.setdefault("remote", True)
        elif isinstance(part, RunnableLambda):
            node["notes"].append("It is a function: a runnable that it calls or returns could not be seen.")
        self.nodes.append(node)
        return _Span(name, name)

    def _merge(self, spans: Iterable[_Span]) -> str:
        merged = self._junction("merged")
        for span in spans:
            self.link(span.last, merged)
        return merged

    def _junction(self, wanted: str) -> str:
        """A node where parts divide or meet, which does nothing else."""
        name = self._name(wanted)
        self.nodes.append({"name": name, "pure": True, "notes": []})
        return name

    def _name(self, wanted: str) -> str:
        self._counts[wanted] += 1
        return wanted if self._counts[wanted] == 1 else self._name(f"{wanted}_{self._counts[wanted]}")
