"""Tables in a small model's prompt, where a request is about them. Later questions then find them in the cache."""

import re
from contextlib import suppress
from itertools import islice, pairwise

from longrein.core.errors import ToolError
from longrein.core.run import Run
from longrein.formats.kinds import data_files, kind_of
from longrein.host.patterns import lazy_pattern
from longrein.host.workspace import Workspace
from longrein.kits.assist.files import named_files
from longrein.kits.assist.words import terms
from longrein.kits.tables.tools import analyst_of
from longrein.tools.registry import Registry

DATA_TOOLS = ("sql_query", "chart", "sql_export")
READABLE_BYTES = 1000  # a small model does better to read a file this short than to query it
_SCHEMA_TOKENS = 560
LOOKING_SECONDS = 30
_ASKS_OF_DATA = lazy_pattern(r"\b(sql|database|spreadsheet|chart|plot)\b|数据|表格|[画作绘].*图", re.IGNORECASE)
_HEADING = lazy_pattern(r"^Tables \((.*) SQL\):$", re.MULTILINE)


def tables_for(run: Run, registry: Registry, workspace: Workspace) -> str:
    if (analyst := analyst_of(registry)) is None:
        return ""
    request, files = run.state.input, list(islice(data_files(workspace), 50))
    large = [each for each in files if kind_of(each) != "csv" or each.stat().st_size > READABLE_BYTES]
    named = set(named_files(request, workspace))
    is_wanted = bool(_ASKS_OF_DATA.search(request) or tables_in(run.context.prefix.instructions))
    is_wanted |= bool(named & set(map(workspace.name_of, large)))
    if is_wanted or ((large or analyst.policy.url) and not named):
        with suppress(ToolError):
            text = analyst.schema(run, run.abort.within(LOOKING_SECONDS), _SCHEMA_TOKENS)
            return text if tables_in(text) and (is_wanted or mentions(request, tables_in(text))) else ""
    return ""


def split_tables(instructions: str) -> tuple[str, str]:
    """The paragraph of tables, if there is one, and the rest."""
    if not (found := _HEADING.search(instructions)):
        return "", instructions
    tables, _, rest = instructions[found.start() :].partition("\n\n")
    return tables, (instructions[: found.start()] + rest).strip()


def tables_in(instructions: str) -> str:
    return split_tables(instructions)[0].partition(":")[2]


def own_instructions(instructions: str) -> str:
    """The user's part of a prompt: what follows the tables and Longrein's own rules."""
    return split_tables(instructions)[1].partition("\n\n")[2]


def dialect_in(instructions: str) -> str:
    found = _HEADING.search(instructions)
    return found[1] if found else ""


def mentions(request: str, tables: str) -> bool:
    """Whether the request has a word of a table's name, or of a column's, or of a sample value."""
    known = terms(re.sub(r" (TEXT|\w*INT\w*|DECIMAL|DOUBLE|PRIMARY KEY|REFERENCES|rows)\b", " ", tables))
    joined = " ".join(map("".join, pairwise(re.findall("[a-z]+", request[:1000].lower()))))  # as names often are
    return bool(tables and (known & terms(f"{request[:1000]} {joined}") or _ASKS_OF_DATA.search(request)))
