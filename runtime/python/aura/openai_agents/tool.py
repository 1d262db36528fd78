"""One function tool, with guardrails."""

import copy
import json
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from agents import (
    FunctionTool,
    RunContextWrapper,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
)
from agents.function_schema import function_schema
from agents.tool import set_function_tool_failure_error_function, with_function_tool_failure_error_handler
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval

from .._effects import arun
from .._tools import received, text_of_value, value_of_text
from ..decision import AuraError, Decision, Denied
from ..session import Session
from ..values import Json, parsed_or_text


@dataclass
class _Withheld:
    """Takes a denied result's place until the output guardrail."""

    message: str

    def __str__(self) -> str:
        return self.message


class GuardedTool:
    """The SDK asks whether a call needs approval before it runs guardrails, so a call is decided at the first of these."""

    def __init__(self, session: Session, tool: FunctionTool, approver: str) -> None:
        self._session, self._approver = session, approver
        self._decided: dict[str, tuple[Any, Decision]] = {}
        """By call id, the arguments and their decision, until the tool runs."""
        self._asked: set[str] = set()
        function = getattr(tool, "__wrapped__", None)
        self._model = function and function_schema(function, strict_json_schema=False).params_pydantic_model
        # The inner copy raises, so that a failure can be told from a result. The outer one words it for the model.
        self._inner = set_function_tool_failure_error_function(copy.copy(tool), None)
        self.tool = copy.copy(tool)
        handles_errors = hasattr(tool.on_invoke_tool, "__agents_bind_function_tool__")
        invoke: Any = with_function_tool_failure_error_handler(self._invoke, lambda *_: None)
        self.tool.on_invoke_tool = invoke.__agents_bind_function_tool__(self.tool) if handles_errors else self._invoke
        self.tool.needs_approval = self._needs_approval
        self.tool.tool_input_guardrails = [ToolInputGuardrail(self._check_call, name="aura")]
        self.tool.tool_output_guardrails = [
            ToolOutputGuardrail(_check_result, "aura"),
            *(tool.tool_output_guardrails or ()),
        ]

    async def _decide(self, id: str, args: Mapping[str, Any] | Json) -> Decision:
        try:
            signature = await arun(self._session._signature(self.tool.qualified_name))
        except Denied as denied:
            return denied.decision
        shown = args if isinstance(args, Json) else received(self._model, args, signature)
        return await self._session.acall(self.tool.qualified_name, shown, id=id)

    async def _needs_approval(self, context: RunContextWrapper[Any], args: dict[str, Any], id: str) -> bool:
        own = await evaluate_function_tool_approval(self._inner, context, json.dumps(args), id)
        if own.outcome != "invoke":
            self._asked.add(id)
            return True
        if id not in self._decided:
            decision = await self._decide(id, args)
            if decision.pending:
                self._asked.add(id)
                return True
            self._decided[id] = (args, decision)
        return False

    async def _take(self, context: ToolContext[Any]) -> Decision:
        """The decision on the call, which is made now unless it has been."""
        id, args = context.tool_call_id, _parse(context.tool_arguments)
        if id in self._decided:
            earlier, decision = self._decided.pop(id)
            if earlier == args:
                return decision
            if decision:
                await self._session.acancel(decision)
        decision = await self._decide(id, args)
        if (approval := decision.pending) and self._is_approved(context):
            try:
                await self._session.guard.aapprove(approval, by=self._approver)
            except AuraError as error:
                return replace(decision, message=f"{decision.message}\nThe approval was not recorded: {error}.")
            decision = await self._decide(id, args)
        self._asked.discard(id)
        return decision

    def _is_approved(self, context: ToolContext[Any]) -> bool:
        """Whether a person approved this very call. `always_approve` covers calls that nobody has seen."""
        name, id = self.tool.qualified_name, context.tool_call_id
        is_blanket = context.is_tool_approved(name, uuid.uuid4().hex)
        return bool(context.is_tool_approved(name, id)) and (not is_blanket or id in self._asked)

    async def _check_call(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        id = data.context.tool_call_id
        for guardrail in self._inner.tool_input_guardrails or ():
            if (output := await guardrail.run(data)).behavior["type"] != "allow":
                if id in self._decided and (started := self._decided.pop(id)[1]):
                    await self._session.acancel(started)
                return output
        if id in self._asked and not data.context.is_tool_approved(self.tool.qualified_name, id):
            return ToolGuardrailFunctionOutput.allow()  # The SDK can run guardrails before it interrupts.
        if not (decision := await self._take(data.context)):
            return ToolGuardrailFunctionOutput.reject_content(decision.message, decision)
        self._decided[id] = (_parse(data.context.tool_arguments), decision)
        return ToolGuardrailFunctionOutput.allow(decision)

    async def _invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        try:
            call = (await self._take(context)).enforce()
            output = await arun(self._session._attempt(call, lambda: self._inner.on_invoke_tool(context, arguments)))
            signature = await arun(self._session._signature(self.tool.qualified_name))
            value = value_of_text(output, signature) if isinstance(output, str) else output
            result = (await self._session.aresult(call, value)).enforce()
        except Denied as denied:
            return _Withheld(denied.decision.message)
        if not result.rewritten:
            return output
        return text_of_value(result.value) if isinstance(output, str) else result.value


def _check_result(data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
    if isinstance(data.output, _Withheld):
        return ToolGuardrailFunctionOutput.reject_content(data.output.message)
    return ToolGuardrailFunctionOutput.allow()


def _parse(arguments: str) -> Mapping[str, Any] | Json:
    """The arguments as the SDK reads them. Any that it would refuse stay as written, for the contract to refuse."""
    text = parsed_or_text(arguments.strip() or "{}")
    if not isinstance(text, Json):
        return Json(json.dumps(text))
    args = json.loads(text.text)
    return args if isinstance(args, dict) else text
