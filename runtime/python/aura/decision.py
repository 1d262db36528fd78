"""Decisions, and the errors that carry them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

UNAVAILABLE = "unavailable"
"""The rule that denies where the sidecar or the store gave no decision."""


@dataclass(frozen=True)
class Approval:
    """The request that an `ask` has put to a person."""

    id: str
    state: Literal["pending", "granted", "refused", "used"]
    expires_at: str


@dataclass(frozen=True)
class Decision:
    """The answer to a call, a result or the end of a turn. It is true if that goes ahead."""

    verdict: Literal["allow", "deny", "ask"]
    rules: tuple[str, ...] = ()
    message: str = ""
    """What to tell the model, unless the verdict is `allow`."""
    id: str | None = None
    tool: str | None = None
    approved: bool = False
    approval: Approval | None = None
    open_steps: tuple[str, ...] = ()
    rewritten: bool = False
    """Whether a `drops` or `masks` clause changed the result."""
    value: Any = field(default=None, repr=False)
    """Of a result that goes ahead, what the model may see."""

    @property
    def proceeds(self) -> bool:
        """Whether it was allowed, or asked and was approved."""
        return self.verdict == "allow" or (self.verdict == "ask" and self.approved)

    @property
    def pending(self) -> Approval | None:
        """The approval that it waits for, if nobody has answered yet."""
        return self.approval if self.approval and self.approval.state == "pending" else None

    @property
    def is_final(self) -> bool:
        """Whether the model can do nothing about it: it waits for a person, or there was no decision."""
        return self.pending is not None or self.rules == (UNAVAILABLE,)

    def __bool__(self) -> bool:
        return self.proceeds

    def enforce(self) -> Self:
        """Raises `Denied` unless it goes ahead."""
        if not self.proceeds:
            raise (ApprovalRequired if self.pending else Denied)(self)
        return self

    @classmethod
    def denial(cls, rule: str, reason: str) -> Self:
        """A denial that the package gives itself."""
        return cls("deny", (rule,), f"Denied by rule `{rule}`: {reason}")

    @classmethod
    def unsendable(cls, cause: Exception) -> Self:
        """The denial of a call whose arguments cannot be written as JSON."""
        return cls.denial("arguments", f"The arguments cannot be sent: {cause}.")

    @classmethod
    def read(cls, answer: Mapping[str, Any]) -> Self:
        """Reads an answer of the HTTP API."""
        if answer.get("verdict") not in ("allow", "deny", "ask"):
            raise Unavailable("the answer holds no verdict")
        filed = answer.get("approval")
        approval = Approval(filed["id"], filed["state"], filed["expires_at"]) if filed else None
        refusal = "\nA person has refused it." if approval and approval.state == "refused" else ""
        return cls(
            verdict=answer["verdict"],
            rules=tuple(answer.get("rules", ())),
            message=answer.get("message", "") + refusal,
            approved=answer.get("approved") is True,
            approval=approval,
            open_steps=tuple(answer.get("open_steps", ())),
            rewritten="value" in answer,
            value=answer.get("value"),
        )


class AuraError(RuntimeError):
    """The base of the package's errors. LangGraph's default retry policy leaves a `RuntimeError` alone."""


class Unavailable(AuraError):
    """The sidecar or the store gave no answer, or refused the request."""


class Denied(AuraError):
    """A call, a result or the end of a turn did not go ahead."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision

    def __str__(self) -> str:
        return self.decision.message


class ApprovalRequired(Denied):
    """It can go ahead once a person has granted `decision.approval`."""


class ToolError(AuraError):
    """Stands in for a tool's exception whose text a `masks` clause changed."""
