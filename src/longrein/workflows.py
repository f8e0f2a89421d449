"""Workflows: plain functions in which code chooses the next step, and each model step is a child run."""

from longrein.engine.flow import Flow, Step, StepError
from longrein.engine.patterns import ask, chain, gate, orchestrate, plan_and_execute, refine, route, sections, vote

__all__ = [
    "Flow",
    "Step",
    "StepError",
    "ask",
    "chain",
    "gate",
    "orchestrate",
    "plan_and_execute",
    "refine",
    "route",
    "sections",
    "vote",
]
