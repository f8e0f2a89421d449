"""What an engine is asked, and what it gives back."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from longrein.kits.tables.tables import Engine, Table

MEMORY_BYTES = 1024**3
# A function in SQLite that fails on text which is no number, as the other engines' casts do.
STRICT_NUMBER = "strict_number"


class Query(Struct, frozen=True):
    sql: str
    engine: Engine
    tables: dict[str, Table]  # by the name that the query uses
    forbidden: frozenset[str] = frozenset()  # of the same database, in lower case: out of reach even through a view
    dated: frozenset[str] = frozenset()  # these may be read only by name, where their date range has been checked
    seconds: float = 60


class Rows(NamedTuple):
    columns: list[str]
    rows: Iterable[Sequence[Any]]


def not_allowed(table: str) -> str:
    return f"Refused: the table {table} is not among those that the user allows. Use only those that sql_schema lists."


def only_by_name(table: str) -> str:
    return f"Refused: {table} needs a date range, so it cannot be read through a view. Query {table} itself."
