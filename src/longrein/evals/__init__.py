"""Runs cases against an agent, and replays stored runs as regression cases."""

from longrein.evals.evaluation import evaluate
from longrein.evals.report import Report, Trial
from longrein.evals.suite import Case, Expect, ExpectedCall

__all__ = ["Case", "Expect", "ExpectedCall", "Report", "Trial", "evaluate"]
