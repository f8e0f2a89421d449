"""What every agent can do: arithmetic, the time, a plan, sub-agents and a question to the user."""

import re
from typing import Annotated

from longrein.core.messages import Json
from longrein.kits.basics.plans import plan, remind_of_plan
from longrein.kits.basics.questions import asking
from longrein.kits.basics.times import time_now
from longrein.tools.kit import Kit, rule_for
from longrein.tools.subagent import Assignment, Subagent, hand_over
from longrein.tools.tool import Tool

_SUMS = "Such as (1250 + 80.5) * 3, 17:15 - 08:40, 2027-01-04 + 10 working days or workdays(FIRST, LAST)"


def _is_a_bare_number(arguments: Json) -> bool:
    return bool(re.fullmatch(r"-?[\d.,\s()]*", str(arguments.get("expression"))))


def calculate(expression: Annotated[str, _SUMS]) -> Json:
    """Work out a sum exactly, also of dates, times and durations."""
    from longrein.guards.receipts.times import worked_out

    return {"result": worked_out(expression)}


def delegate(task: Assignment, tools: Annotated[list[str] | None, "Give it only these of your tools"] = None) -> str:
    """Hand a self-contained part of the work to a sub-agent, and get its answer. Several can run at once."""
    return hand_over(task)


calculator = Kit(
    "calculator",
    tools=[Tool(calculate, read_only=True, only_restates=_is_a_bare_number)],
    sections=[rule_for("calculate", "Do no arithmetic in your head: use calculate.")],
)
clock = Kit("clock", tools=[time_now])
questions = Kit("questions", tools=[asking])
planning = Kit("planning", tools=[plan, Subagent(delegate)], reviews=[remind_of_plan])
