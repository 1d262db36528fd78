"""What a tool has for the model, however it returned that."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage, RemoveMessage, ToolMessage, convert_to_messages
from langgraph.types import Command

from .._tools import text_of_value, value_of_text
from ..decision import Decision
from ..outline import Signature
from ..session import Outcome
from ..values import fields_of
from .state import ROOT

_MOVED = "(This is part of the tool's result.)"


class Reply:
    """The messages that a tool adds to the conversation, as one result."""

    def __init__(self, output: Any, id: str | None, state: Any, key: str) -> None:
        """`key` is where the state has its messages."""
        self._output = _with_objects(output, key)
        history = state if isinstance(state, list) else (fields_of(state) or {}).get(key, ())
        # A handoff passes the history on.
        known = {old.id: old.content for old in history if isinstance(old, BaseMessage) and old.id}
        new = [it for it in _messages(self._output) if it.id not in known or known[it.id] != it.content]
        new.sort(key=lambda message: getattr(message, "tool_call_id", None) != id)
        self._messages = new[:1] + [message for message in new[1:] if message.content]
        self._is_printed = self._is_blocks = False

    def outcome(self, signature: Signature, returned: Sequence[object]) -> Outcome:
        """The result, given what the tool's own function `returned`."""
        failed = any(isinstance(it, ToolMessage) and it.status == "error" for it in self._messages[:1])
        return Outcome(self._value(signature, returned), self._shown, failed)

    def _value(self, signature: Signature, returned: Sequence[object]) -> object:
        """What rules see: the text, all the blocks if some are not text, or the `returned` object that was printed."""
        contents = [message.content for message in self._messages]
        if len(contents) == 1 and isinstance(text := contents[0], str):
            value = value_of_text(text, signature)
            if isinstance(value, str) and not signature.returns_text:
                for raw in returned:
                    if (isinstance(raw, list | tuple) or fields_of(raw) is not None) and str(raw) == text:
                        self._is_printed = True
                        return raw
            return value
        blocks = [block for content in contents for block in _blocks(content)]
        if blocks and all(isinstance(block, dict) and block.get("type") == "text" for block in blocks):
            return value_of_text("\n".join(str(block.get("text", "")) for block in blocks), signature)
        self._is_blocks = True
        return blocks if contents else None

    def _shown(self, result: Decision) -> Any:
        if result.rewritten:
            self._rewrite(result.value)
        return self._output

    def _rewrite(self, value: Any) -> None:
        """Puts the rewritten result in the first message, and nothing of the original in any."""
        is_blocks = self._is_blocks and isinstance(value, list)
        content = value if is_blocks else str(value) if self._is_printed else text_of_value(value)
        for position, message in enumerate(self._messages):
            message.content = _MOVED if position else content
            if isinstance(message, ToolMessage):
                message.artifact = None


def _blocks(content: str | list[Any]) -> list[Any]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _with_objects(output: Any, key: str) -> Any:
    """A command may spell a message as a dict, a pair or a string."""
    if isinstance(output, list):
        return [_with_objects(item, key) for item in output]
    if not isinstance(output, Command) or not (writes := list(output._update_as_tuples())):
        return output
    writes = [
        (name, convert_to_messages(value if isinstance(value, list) else [value]) if name in (key, ROOT) else value)
        for name, value in writes
    ]
    if writes[0][0] == ROOT:
        return replace(output, update=writes[0][1])
    return replace(output, update=dict(writes) if isinstance(output.update, dict) else writes)


def _messages(output: Any) -> Iterator[BaseMessage]:
    if isinstance(output, BaseMessage) and not isinstance(output, RemoveMessage):
        yield output
    elif isinstance(output, Command):
        yield from _messages([value for _, value in output._update_as_tuples()])
    elif isinstance(output, list):
        for item in output:
            yield from _messages(item)
