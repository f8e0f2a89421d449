"""Tables whose cells are drawn with lines."""

from bisect import bisect
from collections import defaultdict
from itertools import pairwise

from longrein.formats.pdf.geometry import Box, Rule, Table, Word
from longrein.formats.pdf.lines import lines_of, text_of
from longrein.formats.pdf.tables import is_amount, is_figure, rows_of

_SLACK = 3
_MOST_CROSSINGS = 200_000
_Cell = tuple[int, int]  # row and column


def ruled_tables(words: list[Word], across: list[Rule], down: list[Rule]) -> tuple[list[Word], list[Table]]:
    """The words outside such tables, and the tables."""
    across = [rule for rule in across if rule.end - rule.start > 8]
    down = [rule for rule in down if rule.end - rule.start > 8]
    tables = []
    if len(across) * len(down) <= _MOST_CROSSINGS:
        for grid in sorted(_grids(across, down), key=lambda grid: grid.box.width * grid.box.height):
            if rows := grid.rows([word for word in words if grid.box.holds(word)]):
                tables.append(Table(grid.box.left, grid.box.top, grid.box.right, grid.box.bottom, rows))
                words = [word for word in words if not grid.box.holds(word)]
    return words, tables


class _Grid:
    def __init__(self, across: list[Rule], down: list[Rule]) -> None:
        self.across, self.down = across, down
        self.xs, self.ys = _positions(down, across), _positions(across, down)
        self.box = Box(self.xs[0], self.ys[0], self.xs[-1], self.ys[-1])

    def rows(self, words: list[Word]) -> list[list[str]]:
        """The table's rows; none if the lines are a frame's or a figure's."""
        if len(self.xs) < 3 or len(self.ys) < 2 or len(words) < 2:
            return []
        owners = self._owners()
        cells: dict[_Cell, list[Word]] = defaultdict(list)
        for word in words:
            row, column = bisect(self.ys[1:-1], word.middle), bisect(self.xs[1:-1], word.centre)
            cells[owners[row, column]].append(word)
        if len({column for _, column in cells}) < 2 or self._hides_columns(cells):
            return []
        rows: list[list[str]] = []
        columns = range(len(self.xs) - 1)
        for row in range(len(self.ys) - 1):
            own = [lines_of(cells.get((row, column), [])) for column in columns]
            figures = [sum(is_amount(line.text) for line in lines) for lines in own]
            if sum(count > 1 for count in figures) > 1 or max(figures) > 2:  # no lines between these rows
                lines = lines_of([word for column in columns for word in cells.get((row, column), [])])
                rows += rows_of(lines, [self._by_column(line.words) for line in lines], [])
            elif max(map(len, own)) > 20 and len(self.ys) <= 3:
                return []
            elif any(own):
                texts = [text_of(lines) for lines in own]
                for column in columns:
                    owner = owners[row, column]
                    if owner[0] < row and owner[1] == column:
                        label = text_of(lines_of(cells.get(owner, [])))
                        texts[column] = "" if is_amount(label) else label
                rows.append(texts)
        return rows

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
