"""Enforces an Aura contract on a Python agent, in this process or through `aura serve`.

The adapters are in `aura.langchain`, `aura.langgraph` and `aura.openai_agents`.
"""

from .client import Client
from .decision import Approval, ApprovalRequired, AuraError, Decision, Denied, ToolError, Unavailable
from .engine import Engine
from .extract.facts import step
from .functions import guarded
from .guard import Guard
from .retries import Exhausted, Proposal, Verified, aretry, retry
from .sampling import NothingOpen, ThompsonSampler
from .session import Session
from .values import Json

__all__ = [
    "Approval",
    "ApprovalRequired",
    "AuraError",
    "Client",
    "Decision",
    "Denied",
    "Engine",
    "Exhausted",
    "Guard",
    "Json",
    "NothingOpen",
    "Proposal",
    "Session",
    "ThompsonSampler",
    "ToolError",
    "Unavailable",
    "Verified",
    "aretry",
    "guarded",
    "retry",
    "step",
]
