"""One function tool, with guardrails."""

import copy
import json
import uuid
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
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
from agents._function_tool_arguments import PreparedFunctionArguments
from agents.tool import set_function_tool_failure_error_function, with_function_tool_failure_error_handler
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval

from .._effects import arun
from .._tools import text_of_value, value_of_text, with_defaults
from ..decision import AuraError, Decision, Denied
from ..outline import Signature
from ..session import Arguments, Outcome, Session
from .arguments import Validator, parse


@dataclass
class _Withheld:
    """Takes a denied result's place until the output guardrail."""

    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class _Call:
    """A call that has been decided."""

    args: Arguments
    decision: Decision
    signature: Signature = field(default_factory=Signature)
    validated: Future[PreparedFunctionArguments] | None = None


class GuardedTool:
    """The SDK asks whether a call needs approval before it runs guardrails, so a call is decided at the first of these."""

    def __init__(self, session: Session, tool: FunctionTool, approver: str) -> None:
        self._session, self._approver = session, approver
        self._decided: dict[str, _Call] = {}
        """By call id, until the tool runs."""
        self._asked: set[str] = set()
        self._validator = Validator(tool)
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

    async def _decide(self, id: str, args: Arguments) -> _Call:
        try:
            signature = await arun(self._session._signature(self.tool.qualified_name))
        except Denied as denied:
            return _Call(args, denied.decision)
        shown, validated = self._validator.validate(with_defaults(args, signature), signature)
        return _Call(args, await self._session.acall(self.tool.qualified_name, shown, id=id), signature, validated)

    async def _needs_approval(self, context: RunContextWrapper[Any], args: dict[str, Any], id: str) -> bool:
        own = await evaluate_function_tool_approval(self._inner, context, json.dumps(args), id)
        if own.outcome != "invoke":
            self._asked.add(id)
            return True
        if id not in self._decided:
            call = await self._decide(id, args)
            if call.decision.pending:
                self._asked.add(id)
                return True
            self._decided[id] = call
        return False

    async def _take(self, context: ToolContext[Any]) -> _Call:
        """The call, which is decided now unless it has been."""
        id, args = context.tool_call_id, parse(context.tool_arguments)
        if id in self._decided and self._decided[id].args == args:
            return self._decided.pop(id)
        await self._drop(id)
        call = await self._decide(id, args)
        if (approval := call.decision.pending) and self._is_approved(context):
            try:
                await self._session.guard.aapprove(approval, by=self._approver)
            except AuraError as error:
                message = f"{call.decision.message}\nThe approval was not recorded: {error}."
                return _Call(args, replace(call.decision, message=message))
            call = await self._decide(id, args)
        self._asked.discard(id)
        return call

    async def _drop(self, id: str) -> None:
        if (call := self._decided.pop(id, None)) and call.decision:
            await self._session.acancel(call.decision)

    def _is_approved(self, context: ToolContext[Any]) -> bool:
        """Whether a person approved this very call. `always_approve` covers calls that nobody has seen."""
        name, id = self.tool.qualified_name, context.tool_call_id
        is_blanket = context.is_tool_approved(name, uuid.uuid4().hex)
        return bool(context.is_tool_approved(name, id)) and (not is_blanket or id in self._asked)

    async def _check_call(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        id = data.context.tool_call_id
        for guardrail in self._inner.tool_input_guardrails or ():
            if (output := await guardrail.run(data)).behavior["type"] != "allow":
                await self._drop(id)
                return output
        if id in self._asked and not data.context.is_tool_approved(self.tool.qualified_name, id):
            return ToolGuardrailFunctionOutput.allow()  # The SDK can run guardrails before it interrupts.
        call = await self._take(data.context)
        if not call.decision:
            return ToolGuardrailFunctionOutput.reject_content(call.decision.message, call.decision)
        self._decided[id] = call
        return ToolGuardrailFunctionOutput.allow(call.decision)

    async def _invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        call = await self._take(context)

        def work() -> Any:
            filled = with_defaults(call.args, call.signature)
            text = arguments if filled == call.args else json.dumps(filled)
            if call.validated:
                context._function_tool_arguments = replace(call.validated.result(), arguments=text)
            return self._inner.on_invoke_tool(context, text)

        def read(output: Any) -> Outcome:
            if not isinstance(output, str):
                return Outcome(output)
            value = value_of_text(output, call.signature)
            return Outcome(value, lambda result: text_of_value(result.value) if result.rewritten else output)

        try:
            return await arun(self._session._complete(call.decision.enforce(), work, read))
        except Denied as denied:
            return _Withheld(denied.decision.message)


def _check_result(data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
    if isinstance(data.output, _Withheld):
        return ToolGuardrailFunctionOutput.reject_content(data.output.message)
    return ToolGuardrailFunctionOutput.allow()
