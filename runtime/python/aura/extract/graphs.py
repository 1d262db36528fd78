"""Describes a `StateGraph`. It is never compiled, so that a faulty one can be checked too."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from langgraph.constants import END, START
from langgraph.graph import StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import RetryPolicy

from .edges import describe_edges
from .facts import ExtractError, Facts, node_document
from .keys import Usage, describe_keys
from .pauses import count_pauses
from .source import Survey, functions_of, survey


def describe_graph(graph: Any, facts: Facts) -> dict[str, Any]:
    """The document of a built or compiled graph, less its name."""
    builder = graph if isinstance(graph, StateGraph) else getattr(graph, "builder", None)
    if not isinstance(builder, StateGraph):
        raise ExtractError(f"a {type(graph).__name__} has no `StateGraph` behind it, so its steps cannot be seen")
    limit = (getattr(graph, "config", None) or {}).get("recursion_limit")
    return _Graph(builder, facts).document() | {"max_steps": facts.max_steps or limit}


class _Graph:
    def __init__(self, builder: Any, facts: Facts) -> None:
        self.builder, self.facts = builder, facts
        self.keys = {*builder.channels, *builder.managed}
        self.usage = Usage()
        self.seen = {name: self._survey(spec.runnable) for name, spec in builder.nodes.items()}
        self.routers = {
            source: {name: survey(branch.path) for name, branch in branches.items()}
            for source, branches in builder.branches.items()
        }
        routers = (router for routers in self.routers.values() for router in routers.values())
        self.senders = [seen for seen in (*self.seen.values(), *routers) if seen.sends]
        self.stated = {
            name: facts.of_node(name, *reversed(functions_of(spec.runnable)), spec.runnable)
            for name, spec in builder.nodes.items()
        }

    def document(self) -> dict[str, Any]:
        notes: list[str] = []
        nodes = {name: node_document(name, stated) for name, stated in self.stated.items()}
        edges = self._edges(nodes, notes)
        payloads = self._payloads(edges)
        first = {to for edge in edges if edge["from"] == START for to in _targets(edge)}
        for name, node in nodes.items():
            self._access(node, payloads.get(name, set()), name in first)
            self._remark(node)
        for router in self.routers.get(START, {}).values():
            self.usage.read_first |= router.required
        # The keys of a `Send`'s payload are channels too, but no part of the state.
        sent = (
            set().union(*payloads.values())
            - self.builder.schemas[self.builder.state_schema].keys()
            - self.usage.written
        )
        names = [name for name in (*self.builder.channels, *self.builder.managed) if name not in sent]
        state = describe_keys(self.builder, names, self.usage, self.facts.state, notes)
        shared = set(names)
        present = {key["name"] for key in state if key["input"] or key.get("optional") or "None" in key["type"]}
        for name, node in nodes.items():
            # A `get` copes with a key that nobody has written.
            absent = self.seen[name].tolerated - self.seen[name].required - present
            # A payload is made of what its sender has read, and carries those keys' labels.
            sources = [sender.required for sender in self.senders if name in sender.sends] if name in payloads else []
            node["inferred_reads"] = sorted(set(node.get("inferred_reads", ())).union(*sources) & shared - absent)
        return {"state": state, "nodes": list(nodes.values()), "edges": edges, "notes": notes}

    def _survey(self, runnable: Any) -> Survey:
        if isinstance(runnable, ToolNode):
            return Survey(is_readable=True, required={runnable._messages_key}, writes={runnable._messages_key})
        if isinstance(inner := getattr(runnable, "builder", None), StateGraph):
            reads, writes = (set(inner.schemas[schema]) for schema in (inner.input_schema, inner.output_schema))
            return Survey(is_readable=True, tolerated=reads, writes=writes)
        return survey(runnable)

    def _edges(self, nodes: Mapping[str, dict[str, Any]], notes: list[str]) -> list[dict[str, Any]]:
        builder, plain = self.builder, defaultdict(list)
        for source, to in sorted(builder.edges):
            plain[source].append(to)
        joined = {source for sources, _ in builder.waiting_edges for source in sources}
        edges = []
        for source in dict.fromkeys([START, *nodes, *plain, *builder.branches]):
            own_notes = nodes[source]["notes"] if source in nodes else notes
            seen, routers, stated = (
                self.seen.get(source, Survey()),
                self.routers.get(source, {}),
                self.stated.get(source, {}),
            )
            own = describe_edges(source, builder, plain[source], seen, routers, stated, own_notes)
            if not own and source not in joined and source != START:
                own_notes.append("No edge leaves it, so its branch ends here.")
                own = [{"kind": "next", "from": source, "to": END}]
            if handler := source in nodes and builder.nodes[source].error_handler_node:
                own.append({"kind": "failure", "from": source, "to": handler})
            edges += own
        if builder._node_defaults.error_handler and not builder.compiled:
            notes.append("The default error handler becomes a node only when the graph is compiled: import that.")
        return edges + [
            {"kind": "join", "from": list(sources), "to": to} for sources, to in sorted(builder.waiting_edges)
        ]

    def _payloads(self, edges: list[dict[str, Any]]) -> dict[str, set[str]]:
        """For each node that only a `Send` reaches, the keys that come from its payload and not from the state."""
        fanned = {route["to"] for edge in edges for route in edge.get("routes", ()) if route["each"]}
        plain = {
            route["to"]
            for edge in edges
            for route in edge.get("routes", [edge])
            if "to" in route and not route.get("each")
        }
        payloads = {}
        for name in (fanned - plain) & self.builder.nodes.keys():
            own = self.builder.schemas[self.builder.nodes[name].input_schema].keys()
            literal = set().union(*(sender.sends.get(name) or () for sender in self.senders))
            payloads[name] = literal | (own - self.builder.schemas[self.builder.state_schema].keys())
        return payloads

    def _access(self, node: dict[str, Any], payload: set[str], is_first: bool) -> None:
        name, notes, usage = node["name"], node["notes"], self.usage
        seen = self.seen[name]
        if payload:
            node["arguments"] = {"properties": {key: {} for key in sorted(payload)}}
        if "writes" not in node:
            node["inferred_writes"] = sorted(seen.writes & self.keys)
            if seen.hides_writes or not seen.is_readable:
                notes.append("What it writes could not all be seen.")
            if stray := seen.writes - self.keys:
                notes.append(f"It seems to return `{min(stray)}`, which is no key of the state, so LangGraph drops it.")
        writes = {*node.get("writes", ()), *node.get("inferred_writes", ())}
        if "reads" in node:
            node["reads"] = [key for key in node["reads"] if key not in payload]
            tolerated = set(node["reads"]) & seen.tolerated - seen.required
            required = set(node["reads"]) - tolerated
        else:
            routers = self.routers.get(name, {}).values()
            # A router sees what its node has just written.
            required = (seen.required | set().union(*(router.required for router in routers)) - writes) - payload
            tolerated = seen.tolerated - payload
            node["inferred_reads"] = sorted((required | tolerated) & self.keys)
            if seen.passes_state or not seen.is_readable:
                notes.append("What it reads could not all be seen.")
        usage.required |= required
        usage.tolerated |= tolerated
        usage.written |= writes
        usage.read_first |= required if is_first else set()

    def _remark(self, node: dict[str, Any]) -> None:
        spec, notes = self.builder.nodes[node["name"]], node["notes"]
        policies = spec.retry_policy or self.builder._node_defaults.retry_policy or ()
        policies = [policies] if isinstance(policies, RetryPolicy) else policies
        pauses = count_pauses(spec.runnable)
        if "retries" not in node:
            node["retries"] = max((policy.max_attempts - 1 for policy in policies), default=0) + pauses
            if pauses:
                notes.append(
                    "It seems that it can be interrupted, and each resumption runs it again: that counts as a retry."
                )
        if isinstance(spec.runnable, ToolNode):
            notes.append(f"It runs tools that this graph does not show: {', '.join(spec.runnable.tools_by_name)}.")
        if hasattr(spec.runnable, "builder"):
            notes.append("It is a graph, taken here as one step. Import it by itself to check its nodes.")
        if spec.defer:
            notes.append("It is deferred until all else has finished, which the workflow does not say.")


def _targets(edge: Mapping[str, Any]) -> list[str]:
    return [route["to"] for route in edge.get("routes", [edge]) if "to" in route]
