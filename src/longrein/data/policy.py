"""The user's rules for SQL."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from longrein.support.text import folded


class DateRule(NamedTuple):
    column: str
    days: int


@dataclass(frozen=True)
class SqlPolicy:
    url: str = field(default="", repr=False)
    allowed: tuple[tuple[str, ...], ...] = ()  # lists of patterns; a table must be on each
    dates: dict[str, DateRule] = field(default_factory=dict)  # by table, folded
    max_rows: int = 200

    def allows(self, table: str) -> bool:
        return all(any(fnmatchcase(folded(table), folded(each)) for each in patterns) for patterns in self.allowed)
