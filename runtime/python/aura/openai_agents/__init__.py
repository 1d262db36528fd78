"""Guardrails for the OpenAI Agents SDK."""

from .agent import GuardedAgent

__all__ = ["GuardedAgent"]
