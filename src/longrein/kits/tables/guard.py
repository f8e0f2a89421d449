"""Reads a query before any engine does. Each refusal says how to rewrite it."""

import logging
import re

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import traverse_scope

from longrein.core.errors import ToolError

MAX_SQL_CHARS = 20_000
_CHANGES = (exp.DML, exp.Create, exp.Drop, exp.Alter, exp.Command, exp.Into, exp.Lock)
_HARMLESS_TABLE_FUNCTIONS = ("generate_series", "range", "unnest", "json_each", "json_tree")
_QUOTED_OR_WIDE = re.compile(r"""('[^']*'|"[^"]*"|`[^`]*`)|[，；]""")
_NARROW = {"，": ",", "；": ";"}
_ONE_SELECT = "Refused: only one SELECT statement can run, and the data cannot be changed."

logging.getLogger("sqlglot").addHandler(logging.NullHandler())


def tidied(sql: str) -> str:
    """The SQL without the fence that a model may put round it, or the Chinese punctuation that it may put in it."""
    if len(sql) > MAX_SQL_CHARS or "\0" in sql:
        raise ToolError(f"Refused: a query may have {MAX_SQL_CHARS:,} characters, and no NUL. Write a shorter one.")
    sql = re.sub(r"\A\s*```(?:sql)?|```\s*\Z", "", sql, flags=re.IGNORECASE)
    return _QUOTED_OR_WIDE.sub(lambda found: found[1] or _NARROW[found[0]], sql).strip()


def parsed(sql: str, *dialects: str) -> tuple[exp.Expression, str]:
    """The query, and the first of the dialects that can read it."""
    causes = []
    for dialect in dialects:
        try:
            statements = [each for each in sqlglot.parse(sql, dialect) if each and not isinstance(each, exp.Semicolon)]
        except (sqlglot.errors.SqlglotError, RecursionError) as error:
            details = next(iter(getattr(error, "errors", ())), None)
            cause = f"near {details['highlight']!r}" if details else "a quote is open, or it is nested too deeply"
            causes.append(cause)
            continue
        if len(statements) != 1:
            raise ToolError(f"{_ONE_SELECT} Send one query in each call.")
        [tree] = statements
        if any(pivot.this for pivot in tree.find_all(exp.Pivot)):
            raise ToolError("Refused: write PIVOT as SELECT * FROM t PIVOT (sum(x) FOR c IN ('a', 'b')), or use CASE.")
        if not isinstance(tree, exp.Query) or tree.find(*_CHANGES):
            raise ToolError(f"{_ONE_SELECT} Write a SELECT; for the tables and their columns, call sql_schema.")
        assert isinstance(tree, exp.Expression)
        return tree, dialect
    raise ToolError(f'The SQL has a syntax error: {causes[0]}. Put a name with spaces or signs in "double quotes".')


def table_references(tree: exp.Expression) -> list[exp.Table]:
    """Every use of a real table, at any depth. A WITH name hides one only where it is in scope."""
    for table in tree.find_all(exp.Table):
        if not isinstance(table.this, exp.Identifier):
            name = table.this.sql("duckdb").partition("(")[0].lower() if table.this else "ROWS FROM"
            if name not in _HARMLESS_TABLE_FUNCTIONS:
                raise ToolError(f"Refused: {name}(…) cannot stand for a table. Name a table that sql_schema lists.")
    try:
        scopes = traverse_scope(tree) if isinstance(tree, exp.Query) else []
    except sqlglot.errors.SqlglotError as error:
        raise ToolError(f"The SQL cannot be followed: {error}.") from None
    own = {
        id(table)
        for scope in scopes
        for table in scope.tables
        if not table.db and table.name.lower() in map(str.lower, scope.cte_sources)
    }
    return [t for t in tree.find_all(exp.Table) if isinstance(t.this, exp.Identifier) and id(t) not in own]


def name_of(table: exp.Table) -> str:
    parts = [part.name for part in table.parts]
    return ".".join(parts[1:] if len(parts) > 1 and parts[0].lower() in ("main", "public") else parts)
