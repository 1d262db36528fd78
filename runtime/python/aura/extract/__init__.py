"""Describes a LangGraph graph or an LCEL runnable without running it, for `aura import langgraph` to print.

The `aura` command carries a copy of this folder, so nothing here imports from the rest of the package.
"""

import os
from typing import Any

from .facts import ExtractError, Facts

__all__ = ["ExtractError", "describe"]

DOCUMENT_VERSION = 1


def describe(graph: object, name: str, facts: str | os.PathLike[str] | None = None) -> dict[str, Any]:
    """The graph document of a built or compiled `StateGraph`, or of a runnable."""
    from langchain_core.runnables import Runnable

    stated = Facts() if facts is None else Facts.read(facts)
    packages = {kind.__module__.partition(".")[0] for kind in type(graph).__mro__}
    if "langgraph" in packages:
        from .graphs import describe_graph

        document = describe_graph(graph, stated)
    elif isinstance(graph, Runnable):
        from .chains import describe_chain

        document = describe_chain(graph, stated)
    else:
        hint = ": give what it returns a name in the module" if callable(graph) else ""
        raise ExtractError(f"a {type(graph).__name__} is neither a StateGraph nor a runnable{hint}")
    stated.check_names([node["name"] for node in document["nodes"]], [key["name"] for key in document["state"]])
    return {"version": DOCUMENT_VERSION, "name": name, **document}
