"""What stands on a page, in points. `x` runs along the text and `y` down the page, however the paper is turned."""

import math

from msgspec import Struct

Point = tuple[float, float]
Rectangle = tuple[float, float, float, float]  # left, bottom, right and top, in the file's own coordinates
Stroke = tuple[Point, Point]  # a straight line, in the file's own coordinates


class Box(Struct):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def holds(self, other: "Box") -> bool:
        """Whether the other's centre is inside."""
        return self.left <= other.centre <= self.right and self.top <= other.middle <= self.bottom


class Word(Box):
    """Characters of one size that touch each other. Its height is the size of its type."""

    text: str
    follows_space: bool = False
    is_struck: bool = False
    is_faint: bool = False  # it stands out little from what is behind it
    is_exact: bool = True  # false where the box is an estimate, as for a form's value or recognised text
    comments: tuple[str, ...] = ()

    @property
    def baseline(self) -> float:
        return self.bottom - 0.2 * self.height


class Table(Box):
    rows: list[list[str]]
    is_ruled: bool = False
    merged: set[tuple[int, int]] = set()  # the row and column of each cell that is one with the cell above it

    def drop_first(self, count: int) -> None:
        del self.rows[:count]
        self.merged = {(row - count, column) for row, column in self.merged if row > count}

    def rows_merged_with(self, row: int, column: int) -> range:
        first = last = row
        while (first, column) in self.merged:
            first -= 1
        while (last + 1, column) in self.merged:
            last += 1
        return range(first, last + 1)


class Rule(Struct, order=True):
    """A drawn line. A horizontal one lies `at` a height, and a vertical one `at` a distance from the left."""

    at: float
    start: float
    end: float


class Page(Struct):
    number: int
    paper: Box
    words: list[Word]
    across: list[Rule] = []
    down: list[Rule] = []
    is_recognised: bool = False
    asides: list[list[Word]] = []  # the words that run in each other direction
    slanted: list[list[Word]] = []  # the same, where that is along no edge of the paper


class Frame:
    """Turns the file's coordinates so that text written at `degrees` runs from left to right."""

    def __init__(self, degrees: int) -> None:
        self.cos, self.sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))

    def point(self, x: float, y: float) -> Point:
        return x * self.cos + y * self.sin, x * self.sin - y * self.cos

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        (x0, y0), (x1, y1) = self.point(left, bottom), self.point(right, top)
        return Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))

    def rules(self, strokes: list[Stroke]) -> tuple[list[Rule], list[Rule]]:
        """The horizontal and the vertical ones."""
        across, down = [], []
        for start, end in strokes:
            box = self.box(*start, *end)
            if box.height < 1.5 and box.width > box.height:
                across.append(Rule(box.middle, box.left, box.right))
            elif box.width < 1.5:
                down.append(Rule(box.centre, box.top, box.bottom))
        return joined_rules(across), joined_rules(down)


def joined_rules(rules: list[Rule]) -> list[Rule]:
    """Makes one of the pieces of a line, since tables are often drawn cell by cell. The result is sorted."""
    levels: list[list[Rule]] = []
    for rule in sorted(rules):
        if levels and rule.at - levels[-1][0].at < 1.5:
            levels[-1].append(rule)
        else:
            levels.append([rule])
    whole: list[Rule] = []
    for level in levels:
        for rule in sorted(level, key=lambda each: each.start):
            if whole and whole[-1].at == level[0].at and rule.start < whole[-1].end + 3:
                whole[-1].end = max(whole[-1].end, rule.end)
            else:
                whole.append(Rule(level[0].at, rule.start, rule.end))
    return whole
