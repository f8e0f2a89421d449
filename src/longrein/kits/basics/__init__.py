"""What every agent can do: arithmetic, the time, a plan, sub-agents and a question to the user."""

import re
from typing import Annotated

from longrein.core.messages import Json
from longrein.guards.narrow.arguments import use
from longrein.guards.receipts.arithmetic import evaluate
from longrein.kits.basics.plans import plan, remind_of_plan
from longrein.kits.basics.questions import asking
from longrein.kits.basics.sums import SUMS
from longrein.kits.basics.times import time_now
from longrein.tools.desk import Work
from longrein.tools.kit import Kit, rule_for
from longrein.tools.subagent import Subagent, Task, hand_over
from longrein.tools.tool import Tool


def _is_a_bare_number(arguments: Json) -> bool:
    return bool(re.fullmatch(r"-?[\d.,\s()]*", str(arguments.get("expression"))))


def calculate(expression: Annotated[str, "Such as (1250 + 80.5) * 3 / 4"]) -> Json:
    """Work out an arithmetic expression exactly."""
    return {"result": evaluate(expression)}


def delegate(task: Task, tools: Annotated[list[str] | None, "Give it only these of your tools"] = None) -> str:
    """Hand a self-contained part of the work to a sub-agent, and get its answer. Several can run at once."""
    return hand_over(task)


calculator = Kit(
    "calculator",
    tools=[Tool(calculate, read_only=True, only_restates=_is_a_bare_number)],
    sections=[rule_for("calculate", "Do all arithmetic with calculate.")],
    work=[SUMS],
)
_TIME = Work(
    "Tell the date or time",
    ["东京现在几点？"],
    lambda desk: use(desk, "time_now"),
    needs=["time_now"],
    confirmation="Does it ask for the date or the time?",
)
clock = Kit("clock", tools=[time_now], work=[_TIME])
questions = Kit("questions", tools=[asking])
planning = Kit("planning", tools=[plan, Subagent(delegate)], reviews=[remind_of_plan])
