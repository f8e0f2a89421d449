"""Tables whose cells are drawn with lines."""

import re
from bisect import bisect
from collections import defaultdict
from itertools import pairwise

from longrein.formats.pdf.geometry import Box, Rule, Table, Word
from longrein.formats.pdf.lines import Line, lines_of, text_of
from longrein.formats.pdf.tables import is_amount, is_figure, rows_of

_SLACK, _PADDING = 3, 6
_DIGITS = r"[-−(]?[$¥￥£€]?(\d{1,3}(,\d{3})+|\d+)(\.\d{1,4})?[)%元]?"
_AMOUNT, _LONG_AMOUNT = re.compile(_DIGITS), re.compile(rf"(?=.{{6}})(?=.*[.,]){_DIGITS}")
_MOST_CROSSINGS = 200_000
_Cell = tuple[int, int]  # row and column


def ruled_tables(words: list[Word], across: list[Rule], down: list[Rule]) -> tuple[list[Word], list[Table]]:
    """The words outside such tables, and the tables."""
    across = [rule for rule in across if rule.end - rule.start > 8]
    down = [rule for rule in down if rule.end - rule.start > 8]
    tables = []
    if len(across) * len(down) <= _MOST_CROSSINGS:
        grids = [part for grid in _grids(across, down) for part in grid.around_open_bands(words)]
        for grid in sorted(grids, key=lambda grid: grid.box.width * grid.box.height):
            if table := grid.table([word for word in words if grid.box.holds(word)]):
                tables.append(table)
                words = [word for word in words if not grid.box.holds(word)]
    return words, tables


class _Grid:
    def __init__(self, across: list[Rule], down: list[Rule]) -> None:
        self.across, self.down = across, down
        self.xs, self.ys = _positions(down, across), _positions(across, down)
        self.box = Box(self.xs[0], self.ys[0], self.xs[-1], self.ys[-1])

    def around_open_bands(self, words: list[Word]) -> list["_Grid"]:
        """Its parts above and below any band that holds a table with no rules, as an invoice's list of goods is."""
        inner = [rule for rule in self.down if self.box.left + _PADDING < rule.at < self.box.right - _PADDING]
        for top, bottom in pairwise(self.ys):
            if inner and bottom - top > 30 and not any(rule.start < (top + bottom) / 2 < rule.end for rule in inner):
                lines = lines_of(list(filter(Box(self.box.left, top, self.box.right, bottom).holds, words)))
                if sum(len(line.spans()) > 2 for line in lines) > 1:
                    parts = [*self._between(self.box.top, top), *self._between(bottom, self.box.bottom)]
                    return [each for part in parts for each in part.around_open_bands(words)]
        return [self]

    def _between(self, top: float, bottom: float) -> list["_Grid"]:
        across = [rule for rule in self.across if top - _SLACK <= rule.at <= bottom + 2 * _SLACK]
        down = [Rule(rule.at, max(rule.start, top), min(rule.end, bottom)) for rule in self.down]
        return _grids(across, [rule for rule in down if rule.end - rule.start > 8])

    def table(self, words: list[Word]) -> Table | None:
        """None if the lines are a frame's or a figure's."""
        if len(self.xs) < 3 or len(self.ys) < 2 or len(words) < 2:
            return None
        owners, cells = self._cells(words)
        if len({column for _, column in cells}) < 2 or self._hides_columns(cells):
            return None
        table = Table(self.box.left, self.box.top, self.box.right, self.box.bottom, [], is_ruled=True)
        columns = range(len(self.xs) - 1)
        for row in range(len(self.ys) - 1):
            own = [self._unwrapped(lines_of(cells.get((row, column), [])), column) for column in columns]
            figures = [sum(is_amount(line.text) for line in lines) for lines in own]
            if sum(count > 1 for count in figures) > 1 or max(figures) > 2:  # no lines between these rows
                lines = lines_of([word for column in columns for word in cells.get((row, column), [])])
                table.rows += rows_of(lines, [self._by_column(line.words) for line in lines], [])
            elif max(map(len, own)) > 20 and len(self.ys) <= 3:
                return None
            elif any(own):
                texts = [text_of(lines) for lines in own]
                for column in columns:
                    owner = owners[row, column]
                    if owner[0] < row and owner[1] == column:
                        label = text_of(lines_of(cells.get(owner, [])))
                        texts[column] = "" if is_amount(label) else label
                        table.merged |= {(len(table.rows), column)} if table.rows else set()
                table.rows.append(texts)
        return table if table.rows else None

    def _cells(self, words: list[Word]) -> tuple[dict[_Cell, _Cell], dict[_Cell, list[Word]]]:
        """The owner of each place, and each owner's words."""
        owners, placed = self._owners(), defaultdict[_Cell, list[Word]](list)
        baselines = defaultdict[int, set[float]](set)
        for word in words:
            placed[bisect(self.ys[1:-1], word.middle), bisect(self.xs[1:-1], word.centre)].append(word)
        spans = defaultdict[_Cell, list[_Cell]](list)
        for place, owner in owners.items():
            spans[owner].append(place)
        tall = {owner: places for owner, places in spans.items() if places[-1][0] > owner[0]}
        for place in (place for place in placed if tall and owners[place] not in tall):
            baselines[place[0]].update(word.baseline for word in placed[place])
        for owner, spanned in tall.items():
            if _has_a_label_a_row(spanned, placed, baselines):
                owners |= {(row, column): (row, owner[1]) for row, column in spanned}
        cells = defaultdict[_Cell, list[Word]](list)
        for place, own in placed.items():
            cells[owners[place]] += own
        return owners, cells

    def _unwrapped(self, lines: list[Line], column: int) -> list[Line]:
        """The lines of a cell, as one if they are an amount that was too long for it."""
        if not 1 < len(lines) < 4 or not _LONG_AMOUNT.fullmatch(whole := "".join(line.text for line in lines)):
            return lines
        first = lines[0]
        is_full = first.width + 0.6 * first.height + 2 * _PADDING > self.xs[column + 1] - self.xs[column]
        if not is_full and all(_AMOUNT.fullmatch(line.text) for line in lines):
            return lines
        return [Line.of([Word(first.left, first.top, first.right, first.bottom, whole)])]

    def _owners(self) -> dict[_Cell, _Cell]:
        """For each place in the grid, the first place of the merged cell to which it belongs."""
        owners: dict[_Cell, _Cell] = {}
        sides = [[rule for rule in self.down if abs(rule.at - x) <= 2 * _SLACK] for x in self.xs]
        for row, (top, bottom) in enumerate(pairwise(self.ys)):
            tops = [rule for rule in self.across if abs(rule.at - top) <= 2 * _SLACK]
            for column, (left, right) in enumerate(pairwise(self.xs)):
                if column and not any(rule.start < (top + bottom) / 2 < rule.end for rule in sides[column]):
                    owners[row, column] = owners[row, column - 1]
                elif row and not any(rule.start < (left + right) / 2 < rule.end for rule in tops):
                    owners[row, column] = owners[row - 1, column]
                else:
                    owners[row, column] = (row, column)
        return owners

    def _by_column(self, words: list[Word]) -> list[list[Word]]:
        cells: list[list[Word]] = [[] for _ in self.xs[1:]]
        for word in words:
            cells[bisect(self.xs[1:-1], word.centre)].append(word)
        return cells

    def _hides_columns(self, cells: dict[_Cell, list[Word]]) -> bool:
        """Whether only some of the columns have lines, which shows in figures that stand apart within cells."""
        lines = [line.spans(1.5) for words in cells.values() for line in lines_of(words)]
        crowded = [spans for spans in lines if len(spans) > 1 and len(spans[0].text) > 1 and is_figure(spans[-1].text)]
        return len(crowded) >= max(2, len(self.ys) / 2)


def _has_a_label_a_row(spanned: list[_Cell], placed: dict[_Cell, list[Word]], baselines: dict[int, set[float]]) -> bool:
    """Whether a tall cell only lacks its rules: in most of its rows it has text, level with that of the other cells."""
    words = [(row, word) for row, column in spanned for word in placed.get((row, column), ())]
    filled, rows = {row for row, _ in words}, {row for row, _ in spanned}
    slack = 1 if all(word.is_exact for _, word in words) else 2.5
    level = {row for row, word in words if any(abs(word.baseline - each) < slack for each in baselines[row])}
    return len(filled) >= max(2, 0.7 * len(rows)) and level >= {row for row in filled if baselines[row]} > set()


def _grids(across: list[Rule], down: list[Rule]) -> list[_Grid]:
    """Each set of lines that cross or touch each other."""
    groups: list[tuple[set[int], list[Rule]]] = []
    for upright in down:
        met = {
            index
            for index, rule in enumerate(across)
            if rule.start - _SLACK <= upright.at <= rule.end + _SLACK
            and upright.start - _SLACK <= rule.at <= upright.end + _SLACK
        }
        if met:
            touching = [group for group in groups if group[0] & met]
            groups = [group for group in groups if not group[0] & met]
            uprights = [upright, *(rule for _, rules in touching for rule in rules)]
            groups.append((met.union(*(indexes for indexes, _ in touching)), uprights))
    return [_Grid([across[index] for index in met], uprights) for met, uprights in groups if len(met) > 1]


def _positions(rules: list[Rule], crossing: list[Rule]) -> list[float]:
    """Where the cells' borders are. The ends of the crossing lines close a table that has no outer border."""
    ends = [min(rule.start for rule in crossing), max(rule.end for rule in crossing)]
    positions: list[float] = []
    for position in sorted([*ends, *(rule.at for rule in rules)]):
        if not positions or position - positions[-1] > 2 * _SLACK:
            positions.append(position)
    return positions
