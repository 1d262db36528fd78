"""An agent, its handoffs and the end of its turn."""

from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    GuardrailFunctionOutput,
    Handoff,
    OutputGuardrail,
    RunContextWrapper,
    Runner,
    RunResult,
    RunState,
    TResponseInputItem,
)

from ..decision import AuraError
from ..session import Session, enclosing
from .tool import GuardedTool

_FINISH_PREFIX = "You cannot finish yet.\n"
_is_managed: ContextVar[bool] = ContextVar("aura_is_managed", default=False)


class GuardedAgent:
    """An agent for one session. `agent` is a copy whose function tools have guardrails, as have those it hands off to.

    An `ask` is one of the result's `interruptions`. The SDK's approval is recorded in the name of `approver`.
    """

    def __init__(self, session: Session, agent: Agent[Any], *, approver: str = "OpenAI Agents SDK") -> None:
        self.session = session
        self._approver = approver
        self._copies: dict[int, tuple[Agent[Any], Agent[Any]]] = {}
        self.agent = self._guard(agent)

    async def run(
        self, input: str | list[TResponseInputItem] | RunState[Any], *, tries: int = 3, **options: Any
    ) -> RunResult:
        """As `Runner.run`, and reports the user's words and the end of the turn.

        The model is told why it cannot finish; the denial of its last of `tries` is raised as `Denied`.
        """
        for text in () if enclosing() else _latest_user_texts(input):
            await self.session.auser(text)
        agent, token = self.agent, _is_managed.set(True)
        try:
            while True:
                result = await Runner.run(agent, input, **options)
                if result.interruptions or self.session._is_calling() or (decision := await self.session.aend()):
                    return result
                if (tries := tries - 1) < 1 or decision.is_final:
                    decision.enforce()
                if options.get("previous_response_id") or options.get("auto_previous_response_id"):
                    options["previous_response_id"] = result.last_response_id
                is_kept = any(
                    options.get(key) is not None for key in ("session", "conversation_id", "previous_response_id")
                )
                feedback: TResponseInputItem = {"role": "developer", "content": _FINISH_PREFIX + decision.message}
                agent, input = result.last_agent, [*([] if is_kept else result.to_input_list()), feedback]
                options["context"] = result.context_wrapper.context
        finally:
            _is_managed.reset(token)

    def _guard(self, agent: Agent[Any]) -> Agent[Any]:
        if id(agent) in self._copies:
            return self._copies[id(agent)][1]
        if agent.mcp_servers:
            raise AuraError(f"`{agent.name}` has MCP servers: pass their tools as function tools, or use `aura proxy`")
        tools = []
        for tool in agent.tools:
            if not isinstance(tool, FunctionTool):
                raise AuraError(f"the SDK has no guardrails for `{tool.name}`, so its calls cannot be decided")
            tools.append(GuardedTool(self.session, tool, self._approver).tool)
        guardrails = [*agent.output_guardrails, OutputGuardrail(self._check_end, name="aura")]
        guarded = agent.clone(tools=tools, output_guardrails=guardrails)
        self._copies[id(agent)] = self._copies[id(guarded)] = (agent, guarded)
        guarded.handoffs = [self._guard(to) if isinstance(to, Agent) else self._hand(to) for to in agent.handoffs]
        return guarded

    def _hand(self, handoff: Handoff[Any, Any]) -> Handoff[Any, Any]:
        async def invoke(context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
            return self._guard(await handoff.on_invoke_handoff(context, arguments))

        return replace(handoff, on_invoke_handoff=invoke)

    async def _check_end(self, *_: Any) -> GuardrailFunctionOutput:
        """Under a runner other than `run`, a denied end trips the agent's output guardrail."""
        if _is_managed.get() or self.session._is_calling():
            return GuardrailFunctionOutput(None, tripwire_triggered=False)
        decision = await self.session.aend()
        return GuardrailFunctionOutput(decision, tripwire_triggered=not decision)


def _latest_user_texts(input: Any) -> list[str]:
    if not isinstance(input, list):
        return [input] if isinstance(input, str) else []
    texts = []
    for item in reversed(input):
        if item.get("role") != "user":
            break
        content = item["content"]
        texts.append(content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content))
    return texts[::-1]
