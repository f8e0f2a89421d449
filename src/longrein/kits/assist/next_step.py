"""The tool that a request plainly needs next, going by its words and by what has been called so far."""

import re

from longrein.core.run import Run
from longrein.host.patterns import lazy_pattern
from longrein.host.workspace import Workspace
from longrein.kits.assist.cues import demanded, suggested
from longrein.kits.assist.data import DATA_TOOLS, mentions, tables_in
from longrein.kits.assist.files import files_to_read

_CHANGING = {"files_write", "files_edit", "shell_run", "python_run"}
ADDS_UP = lazy_pattern(
    r"\b(total|sum|average|mean|altogether|combined|add(s|ed)? (\w+ )?up)\b"
    r"|一共|总共|共计|合计|总[^，。？?]{0,3}[额数和计价量]|加起来|平均",
    re.IGNORECASE,
)
_COMBINES_FIGURES = lazy_pattern(
    rf"{ADDS_UP.pattern}|\b(difference|(more|less|fewer|\w{{3,}}er)\b.* than|percent\w*|times|twice"
    r"|(if|when|with) (all|every|each)|earn|revenue|work out|calculate|compute)\b"
    r"|相差|差多少|比.*[多少高低大小贵][多几]|倍|算",
    re.IGNORECASE,
)


def unused_tool(run: Run, workspace: Workspace) -> str:
    """One that the request cannot be answered without, and that has not been tried."""
    request = run.state.input
    named = [path for path in files_to_read(request, workspace) if path in request]
    if is_about_data(run):
        return "" if any(each.call.name in DATA_TOOLS for each in run.state.calls.values()) else "sql_query"
    earlier = (
        {message.calls[0].name for message in run.context.history if message.role == "tool"}
        - _CHANGING
        - {"memory_save", "chart"}
    )
    tried = earlier | {each.call.name for each in run.state.calls.values()}
    tried |= _CHANGING if tried & _CHANGING else set()  # any one of them can make the change
    needed = [name for name in (["files_read"] if named else []) + demanded(request) if name not in tried]
    return next((name for name in needed if name in offered(run)), "")


def is_about_data(run: Run) -> bool:
    """The tables are in the prompt only if some request was about them, and this one asks for no other tool."""
    request = run.state.input
    is_plain = not set(demanded(request)) - {"files_write"} and not {"chart", "sql_export"} & set(suggested(request))
    return is_plain and "sql_query" in offered(run) and mentions(request, tables_in(run))


def combines_figures(request: str) -> bool:
    return bool(_COMBINES_FIGURES.search(request[:1000]))


def offered(run: Run) -> set[str]:
    return {spec.name for spec in run.context.prefix.tools}
