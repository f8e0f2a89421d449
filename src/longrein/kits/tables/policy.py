"""The user's rules for SQL."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import NamedTuple

from longrein.kits.tables.tables import Table
from longrein.machine.text import folded


class DateRule(NamedTuple):
    column: str
    days: int


@dataclass(frozen=True)
class SqlPolicy:
    url: str = field(default="", repr=False)
    allowed: tuple[tuple[str, ...], ...] = ()  # lists of patterns; a table must be on each
    dates: dict[str, DateRule] = field(default_factory=dict)  # by table, folded
    max_rows: int = 200

    def date_rule(self, table: Table) -> DateRule | None:
        """The table's rule, under any name that it goes by, since another file's arrival can change that."""
        names = (table.name, table.inner, PurePosixPath(table.source).stem if table.engine == "duckdb" else "")
        return next((self.dates[folded(name)] for name in names if folded(name) in self.dates), None)

    def may_read(self, table: Table) -> bool:
        """Whether the rules allow the table. A raw grid shows all those on it, beyond any date rule."""
        if table.shows:
            return all(self.allows(each.name) and not self.date_rule(each) for each in table.shows)
        return self.allows(table.name)

    def allows(self, table: str) -> bool:
        return all(any(fnmatchcase(folded(table), folded(each)) for each in patterns) for patterns in self.allowed)
