"""The tool that a request plainly needs next, going by its words and by what has been called so far."""

import re

from longrein.assist.cues import demanded
from longrein.assist.files import files_to_read
from longrein.core.run import Run
from longrein.receipts.numbers import numbers_in
from longrein.safety.workspace import Workspace

_COMBINES_FIGURES = re.compile(
    r"\b(total|sum|average|mean|altogether|combined|add(s|ed)? up|difference|(more|less|fewer|\w{3,}er)\b.* than"
    r"|percent\w*|times|twice|if (all|every|each))\b"
    r"|一共|总共|共计|合计|总[^，。？?]{0,3}[额数和计价量]|加起来|平均|相差|差多少|比.*[多少高低大小贵]多少|倍",
    re.IGNORECASE,
)


def unused_tool(run: Run, workspace: Workspace) -> str:
    """One that the request cannot be answered without, and that has not been tried."""
    request = run.state.input
    needed = [*["files_read"] * any(path in request for path in files_to_read(request, workspace)), *demanded(request)]
    tried = {message.calls[0].name for message in run.context.history if message.role == "tool"}
    return next((name for name in needed if name in _offered(run) and name not in tried), "")


def is_ready_to_calculate(run: Run) -> bool:
    """Whether the request combines figures, and the calls so far have all brought some."""
    calls = run.state.calls.values()
    if "calculate" not in _offered(run) or any(each.call.name == "calculate" or not each.ok for each in calls):
        return False
    has_figures = any(next(numbers_in(re.sub(r"(?m)^\d+\| ", "", each.text)), None) for each in calls)
    return has_figures and bool(_COMBINES_FIGURES.search(run.state.input[:1000]))


def _offered(run: Run) -> set[str]:
    return {spec.name for spec in run.context.prefix.tools}
