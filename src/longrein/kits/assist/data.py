"""Tables in a small model's prompt, where a request is about them. Later questions then find them in the cache."""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any

from longrein.core.errors import ToolError
from longrein.core.run import Run
from longrein.formats.kinds import data_files, kind_of
from longrein.host.patterns import lazy_pattern
from longrein.kits.assist.files import named_files
from longrein.kits.assist.parts import Help
from longrein.kits.assist.words import terms
from longrein.tools.kit import Briefing
from longrein.tools.tool import Tool

DATA_TOOLS = ("sql_query", "chart", "sql_export")
READABLE_BYTES = 1000  # a small model does better to read a file this short than to query it
_SCHEMA_TOKENS = 560
LOOKING_SECONDS = 30
_ASKS_OF_DATA = lazy_pattern(r"\b(sql|database|spreadsheet|chart|plot)\b|数据|表格|[画作绘].*图", re.IGNORECASE)


def tables_section(briefing: Briefing) -> str:
    run, workspace, analyst = briefing.small_run, briefing.host.workspace, analyst_in(briefing.tools)
    if run is None or analyst is None or not Help.of(briefing.host).gives("tables", run):
        return ""
    request, files = run.state.input, list(islice(data_files(workspace), 50))
    large = [each for each in files if kind_of(each) != "csv" or each.stat().st_size > READABLE_BYTES]
    named = set(named_files(request, workspace))
    is_wanted = bool(_ASKS_OF_DATA.search(request) or tables_in(run))
    is_wanted |= bool(named & set(map(workspace.name_of, large)))
    if is_wanted or ((large or analyst.has_server) and not named):
        with suppress(ToolError):
            tables = analyst.described(run, run.abort.within(LOOKING_SECONDS), _SCHEMA_TOKENS)
            return tables if is_wanted or mentions(request, tables) else ""
    return ""


def analyst_in(tools: Mapping[str, Tool[..., Any]]) -> Any:
    """What describes the tables, if the built-in query tool is there."""
    return tools["sql_query"].traits.works_on if "sql_query" in tools else None


def tables_in(run: Run) -> str:
    return run.context.prefix.sections.get("tables", "")


def mentions(request: str, tables: str) -> bool:
    """Whether the request has a word of a table's name, or of a column's, or of a sample value."""
    known = terms(
        re.sub(r" (TEXT|\w*INT\w*|DECIMAL|DOUBLE|PRIMARY KEY|REFERENCES|rows)\b", " ", tables.partition("\n")[2])
    )
    joined = " ".join(map("".join, pairwise(re.findall("[a-z]+", request[:1000].lower()))))  # as names often are
    return bool(tables and (known & terms(f"{request[:1000]} {joined}") or _ASKS_OF_DATA.search(request)))
