"""Finds the columns whose labels may be written only on a group's first row, as a pivot table has them.

An optional column can look the same, so the table keeps its empty cells, and a query decides how to read them.
"""

import re
from collections.abc import Sequence

import duckdb

from longrein.core.words import say
from longrein.kits.tables.engines.duck import PLACE, numbered
from longrein.kits.tables.importing.loading import TABLE
from longrein.kits.tables.importing.rows import NAMES_A_CODE
from longrein.kits.tables.tables import Column, quoted

_NAMES_A_COUNTER = re.compile(r"序号|no\.?|#|s/n", re.IGNORECASE)


def outline_of(db: duckdb.DuckDBPyConnection, columns: Sequence[Column]) -> tuple[tuple[str, ...], list[str]]:
    """Their names, and a note on one that has too few groups or gaps to tell."""
    leading = [each for each in columns if not _NAMES_A_COUNTER.fullmatch(each.name)]
    labels = [each for each in leading if each.is_text or each.is_a_time or NAMES_A_CODE.search(each.name)]
    counts = ", ".join(f"count({quoted(each.name)})" for each in labels)
    [(rows, *given)] = db.execute(f"SELECT count(*), {counts} FROM {TABLE}").fetchall()
    found: list[str] = []
    for column, count in zip(leading, given, strict=False):
        is_label = column is labels[len(found)]
        if not (is_label and 0 < count < rows and rows in given[len(found) + 1 :]):
            break
        if not _is_written_once(db, column, found):
            break
        if count < 2 or 3 * count > 2 * rows + 1:
            return tuple(found), [f"{column.name}: {say('may-mean-label')}."]
        found.append(column.name)
    return tuple(found), []


def _is_written_once(db: duckdb.DuckDBPyConnection, column: Column, outer: Sequence[str]) -> bool:
    """Whether each outer group starts with a label, none comes twice within one, and dates are in order."""
    starts = " OR ".join([*(f"{quoted(each)} IS NOT NULL" for each in outer), f"{PLACE} = 1"])
    group = f"sum(({starts})::INT) OVER (ORDER BY {PLACE})"
    labels = f"SELECT {PLACE} AS n, {quoted(column.name)} AS label, {group} AS g FROM {numbered(TABLE)}"
    tests = ["first(label ORDER BY n) IS NOT NULL", "count(label) = count(DISTINCT label)"]
    if column.is_a_time:
        ordered = "list(label ORDER BY {}) FILTER (label IS NOT NULL)".format
        tests.append(f"{ordered('n')} IN ({ordered('label')}, {ordered('label DESC')})")
    by_group = f"SELECT {' AND '.join(tests)} AS holds FROM ({labels}) GROUP BY g"
    return bool(db.execute(f"SELECT bool_and(holds) FROM ({by_group})").fetchall()[0][0])
