"""The tool that a request plainly needs next, going by its words and by what has been called so far."""

import re

from longrein.assist.cues import demanded
from longrein.assist.files import files_to_read
from longrein.core.run import Run
from longrein.safety.workspace import Workspace

_CHANGING = {"files_write", "files_edit", "shell_run", "python_run"}
_COMBINES_FIGURES = re.compile(
    r"\b(total|sum|average|mean|altogether|combined|add(s|ed)? (\w+ )?up|difference|(more|less|fewer|\w{3,}er)\b.* than"
    r"|percent\w*|times|twice|(if|when) (all|every|each)|work out|calculate|compute)\b"
    r"|一共|总共|共计|合计|总[^，。？?]{0,3}[额数和计价量]|加起来|平均|相差|差多少|比.*[多少高低大小贵][多几]|倍|算",
    re.IGNORECASE,
)


def unused_tool(run: Run, workspace: Workspace) -> str:
    """One that the request cannot be answered without, and that has not been tried."""
    request = run.state.input
    named = [path for path in files_to_read(request, workspace) if path in request]
    earlier = {message.calls[0].name for message in run.context.history if message.role == "tool"} - _CHANGING
    tried = earlier | {each.call.name for each in run.state.calls.values()}
    tried |= _CHANGING if tried & _CHANGING else set()  # any one of them can make the change
    needed = [name for name in [*["files_read"] * bool(named), *demanded(request)] if name not in tried]
    return next((name for name in needed if name in offered(run)), "")


def combines_figures(request: str) -> bool:
    return bool(_COMBINES_FIGURES.search(request[:1000]))


def offered(run: Run) -> set[str]:
    return {spec.name for spec in run.context.prefix.tools}
