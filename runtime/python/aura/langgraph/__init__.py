"""Guards for LangGraph: of a whole graph, and of a `ToolNode`."""

from .asking import answer
from .graph import GuardedGraph, guard_graph
from .step import session_of
from .tool_node import GuardedToolNode

__all__ = ["GuardedGraph", "GuardedToolNode", "answer", "guard_graph", "session_of"]
