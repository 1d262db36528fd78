"""How often a node can be interrupted. LangGraph resumes a node by running it again."""

from typing import Any

from .source import MANY_PAUSES, survey


def count_pauses(runnable: Any, seen: set[int] | None = None) -> int:
    """The calls of `interrupt` in a function. Those of tools and inner graphs can come round any number of times."""
    seen = set() if seen is None else seen
    if id(runnable) in seen:
        return 0
    seen.add(id(runnable))
    own, inner = 0, []
    if hasattr(runnable, "tools_by_name"):
        # What wraps the calls may ask about any of them.
        own = MANY_PAUSES if runnable._wrap_tool_call or runnable._awrap_tool_call else 0
        inner = list(runnable.tools_by_name.values())
    elif hasattr(runnable, "builder"):
        own = MANY_PAUSES if runnable.interrupt_before_nodes or runnable.interrupt_after_nodes else 0
        inner = [spec.runnable for spec in runnable.builder.nodes.values()]
    else:
        found = survey(runnable)
        own, inner = found.interrupts, found.graphs
    return MANY_PAUSES if any(count_pauses(part, seen) for part in inner) else min(own, MANY_PAUSES)
