"""A to-do list that the model keeps and the user sees."""

from typing import Annotated

from msgspec import Meta

from longrein.core.events import Nudged, PlanItem, Planned, plan_text
from longrein.core.hooks import Ending
from longrein.core.run import Run
from longrein.tools.output import Output
from longrein.tools.tool import tool


@tool(read_only=True)
def plan(items: Annotated[list[PlanItem | str], Meta(max_length=50)], run: Run | None) -> Output:
    """Keep a to-do list for a task of several steps. Give the whole list each time, marking what you have done."""
    listed = tuple(PlanItem(item) if isinstance(item, str) else item for item in items)
    if run:
        run.record(Planned(listed))
    return Output(f"Noted: {sum(item.is_open for item in listed)} of {len(listed)} items are open.", kind="plan")


def remind_of_plan(ending: Ending, run: Run) -> Ending | None:
    """Sends the run on, once, if it would end with items of its own plan still open."""
    state, left = run.state, [item for item in run.state.plan if item.is_open]
    if ending.status != "ok" or not left or state.nudges["plan"] or state.limit_reached():
        return ending
    text = f"Your plan has open items. Finish them, or drop them with plan and say why:\n{plan_text(left)}"
    run.record(Nudged("plan", text))
    return None
