"""What a cell or a row looks like, by itself."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from longrein.formats.sheets.grid import Row, cell_at
from longrein.kits.tables.importing.dates import YEAR_DOT_MONTH, is_date
from longrein.kits.tables.importing.formats import MISSING, narrowed
from longrein.kits.tables.importing.numbers import is_number

_PERIOD = re.compile(rf"(19|20)\d\d(0[1-9]|1[0-2])?|{YEAR_DOT_MONTH}")
_NOTE = re.compile(
    r"[#*※]|```|[(（]?(注|备注|说明|附注|(数据|资料)?来源|单位|制表|填表|审核|复核|打印|温馨提示)|"
    r"\(?(notes?|sources?|units?|prepared|approved|signed|printed)\b|\(\d+ rows|第\s*\d+\s*页|page \d+",
    re.IGNORECASE,
)


def filled(row: Row) -> Row:
    return [cell for cell in map(str.strip, row) if cell]


def shown(row: Row) -> str:
    return " ".join(" | ".join(filled(row)).split())[:80]


@lru_cache(maxsize=4096)
def is_value(cell: str) -> bool:
    return bool(re.search(r"\d", cell)) and (is_number(narrowed(cell)) or is_date(narrowed(cell)))


def is_word(cell: str) -> bool:
    return bool(cell) and cell not in MISSING and not is_value(cell)


def holds_data(row: Row) -> bool:
    return any(is_value(cell) or cell in ("N/A", "n/a", "NULL", "#N/A") for cell in filled(row))


def reads_as_a_note(cell: str) -> bool:
    return bool(_NOTE.match(cell))


def without_remarks(row: Row) -> Row:
    """The filled cells, but for those such as "单位：元" and "Page 2"."""
    return [cell for cell in filled(row) if not (reads_as_a_note(cell) and re.search(r"[:：\d]", cell))]


def is_labelled(row: Row) -> bool:
    """Whether it is like "Branch:, East" or "制表：小王, 单位：元", and not a header whose names end in colons."""
    if not (cells := filled(row)):
        return False
    is_a_label = cells[0].endswith((":", "：")) and not (len(cells) > 1 and cells[-1].endswith((":", "：")))
    return is_a_label or all(re.search("：.|: .", cell) for cell in cells)


def is_of_periods(row: Row) -> bool:
    """Whether it could be a header whose names are periods, such as Region, 2025, 2026."""
    values = [narrowed(cell) for cell in filled(row) if is_value(cell)]
    if not values:
        return False
    are_codes = all(map(_PERIOD.fullmatch, values))
    if not is_value(row[0]):
        are_dates = len(values) > 1 and all(map(is_date, values))
        return are_codes or are_dates or values == [str(n + 1) for n in range(max(3, len(values)))]
    if not are_codes or len(set(values)) < 2 or len(values) < len(filled(row)) - 1:
        return False
    numbers = [int(re.sub(r"\.(\d)$", r"0\1", value).replace(".", "")) for value in values]
    return all(abs(one - other) in (1, 5, 10, 89) for one, other in pairwise(numbers))  # 89 is from 202512 to 202601


def figure_columns(rows: Sequence[Row]) -> set[int]:
    """The columns that hold mostly numbers or dates."""
    leads = Counter[int]()
    for row in rows:
        for column, cell in enumerate(row):
            leads[column] += 1 if is_value(cell) else -1 if is_word(cell) else 0
    return {column for column, lead in leads.items() if lead > 0}


def fits_under(row: Row, names: Row, figures: set[int]) -> bool:
    """Whether it could be a row of data: each cell has a name above it, and no word stands where figures go."""
    return all(cell_at(names, at) and not (at in figures and is_word(cell)) for at, cell in enumerate(row) if cell)
