"""Tables described for a model, in as much detail as a budget of tokens allows."""

import re
from collections.abc import Sequence

from longrein.core.tokens import clip, text_tokens
from longrein.kits.tables.policy import SqlPolicy
from longrein.kits.tables.tables import Column, Table, literal, quoted

DIALECTS = {"duckdb": "DuckDB", "sqlite": "SQLite", "postgres": "PostgreSQL"}
_KEYWORDS = "all|and|by|case|column|desc|end|from|group|in|limit|on|or|order|select|table|to|user|when|where"


def written(name: str, engine: str = "") -> str:
    """The name as it must be written in a query: quoted, unless it is plain. Models garble a bare Chinese name."""
    is_plain = re.fullmatch(rf"(?!(?:{_KEYWORDS})$)[^\W\d]\w*", name, re.IGNORECASE | re.ASCII)
    return name if is_plain and (engine != "postgres" or name == name.lower()) else quoted(name)


def _dialect_of(tables: Sequence[Table]) -> str:
    return " or ".join(dict.fromkeys(DIALECTS[table.engine] for table in tables))


def schema_text(tables: Sequence[Table], policy: SqlPolicy, tokens: int) -> str:
    """Describe the tables in `tokens`. To fit, it drops examples first, then types, and only then tables."""
    for examples, types in ((3, True), (2, True), (1, True), (1, False), (0, False)):
        lines = [table_text(table, policy, examples, types) for table in tables]
        if text_tokens("\n".join(lines)) <= tokens:
            break
    kept = len(lines)
    while kept > 1 and text_tokens("\n".join(lines[:kept])) > tokens * (1 if kept == len(lines) else 0.8):
        kept = min(kept - 1, 200)
    text = "\n".join([f"Tables ({_dialect_of(tables)} SQL):", *(clip(line, tokens) for line in lines[:kept])])
    if rest := ", ".join(table.name for table in tables[kept:]):
        text += f"\n{len(tables) - kept} more, which sql_schema describes if given a table: {clip(rest, tokens // 5)}"
    return text


def table_text(table: Table, policy: SqlPolicy, examples: int, types: bool) -> str:
    rule = policy.date_rule(table)
    columns = ", ".join(_column_text(column, table, 0 if rule else examples, types) for column in table.columns)
    facts = [f"{table.rows:,} rows"] if table.rows is not None and types else []
    if table.engine == "duckdb":
        facts.append(f"from {table.source}")
    if rule:
        facts.append(f"needs a range of at most {rule.days} days on {rule.column}")
    name = table.inner if table.engine == "postgres" and "." in table.name else written(table.name, table.engine)
    spelled = [each for each in table.columns if each.spellings and not rule]
    doubts = [
        f"{each.name} spells a value in several ways: {', '.join(map(literal, each.spellings))}." for each in spelled
    ]
    notes = "".join(f"\n  {note}" for note in (*table.notes, *doubts) if examples > 1)
    return " -- ".join(filter(None, [f"{name}({columns})", ", ".join(facts)])) + notes


def _column_text(column: Column, table: Table, examples: int, types: bool) -> str:
    kind = "TEXT" if column.is_text else re.sub(r"\(.*\)", "", column.type).upper()
    parts = [written(column.name, table.engine)]
    if types:
        parts.append(f"{kind} PRIMARY KEY" if column.is_key else kind)
    if column.refers_to:
        link = f"{'REFERENCES' if types else '->'} {column.refers_to}"
        parts.append(f"PROBABLY {link}" if column.is_guessed else link)
    elif examples and column.examples and kind.startswith(("DATE", "TIME")):
        is_span = table.engine == "duckdb"
        parts.append(f"[{' to '.join(column.examples) if is_span else literal(column.examples[0])}]")
    elif examples and column.examples and column.is_text:
        parts.append(f"[{', '.join(literal(' '.join(each.splitlines())) for each in column.examples[:examples])}]")
    return " ".join(parts)
