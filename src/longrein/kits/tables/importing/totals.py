"""Tells totals by their wording or their lack of a label. Total is a firm's name too, so they must mostly add up."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Literal

from longrein.formats.amounts import amounts_in
from longrein.kits.tables.importing.cells import filled, is_value, is_word
from longrein.kits.tables.importing.rows import Rows
from longrein.kits.tables.importing.sums import CONVINCING_DIGITS, DOUBT, Amounts, Sums

Sign = Literal["sure", "worded", "whole", "bare"]
Label = tuple[int, int, str]  # a row, a column, and the text there

# Parts of the labels of totals. A large file that holds one is read row by row.
SIGNS = (
    *("合计", "总计", "小计", "共计", "累计", "計", " 计", "\u3000计", "总和", "汇总", "总额", "平均", "次页", "前页"),
    *("otal", "OTAL", "Sum,", "SUM", "\nsum", "Summe", "Gesamt", "verage", "Mean,", "\nmean", " forward"),
)
_CELLS_AT_ONCE = 1000
_SURELY = re.compile(
    r"(.{1,12}\s|.{0,3}[月年季度页期周日])?([合总總小]\s*[计計]|共计|汇总$)\s*(金额|数量|[(（].*[)）])?|"
    r"(sub|grand|running|page)[ -]?total|(本[年月期季])?累\s*计|[过转]次页|承[前上]页|"
    r"(balance )?(carried|brought) forward",
    re.IGNORECASE,
)
_PERHAPS = re.compile(
    r"\b(sub)?totals?\b|^sum(me)?$|gesamt|[合总總小共累]\s*[计計]|总和|汇总|^总[额数]$", re.IGNORECASE
)
_WHOLE = re.compile(
    r"全\s*[国省市区县校年部体]|全公司|总体|all( \w+)?|overall|world|national|nationwide", re.IGNORECASE
)
_PART = re.compile(r"其中|of which\b|thereof\b", re.IGNORECASE)
_BALANCE = re.compile(r"[期年月][初末](余额|结存)|上[期年月]结[转存]|(opening|closing|beginning|ending) balance", re.I)
_STATISTICS: dict[str, Callable[[list[float]], float]] = {
    "average|avg|mean|平均[值数分]?|均值": fmean,
    "max(imum)?|最[高大][值分]?": max,
    "min(imum)?|最[低小][值分]?": min,
}
_ANY = re.compile(
    "[计計总全均最页]|其中|余额|结[存转]|total|sum|gesamt|av[eg]|mean|m[ai][xn]|all|world|nation|ward|balance|of"
)
_NEAREST_TOTALS = 30
_TELLING_DIGITS = 4  # beside the word total


def names_a_total(cell: str) -> bool:
    return len(cell) < 60 and bool(_PERHAPS.search(_bare(cell)) or _SURELY.fullmatch(_bare(cell)))


def marked_rows(rows: Rows, telling: Sequence[Label]) -> dict[int, Sign]:
    """The rows that look like totals, each with its strongest sign."""
    if rows.width < 2:
        return {index: "sure" for index in rows.kept() if _SURELY.fullmatch(rows.cells[index][0])}
    marked: dict[int, Sign] = {}
    labels = rows.columns("text", "date", "code")
    are_usual = 2 * sum(any(row[column] for column in labels) for row in rows.sample) > len(rows.sample)
    for index in rows.kept_with_gaps() if labels and are_usual else ():
        row = rows.cells[index]
        if not row[labels[0]] and not any(row[column] for column in labels):
            marked[index] = "bare"
    for index, column, label in telling:
        if marked.get(index) != "sure" and (sign := _sign(rows, index, column, label)):
            marked[index] = sign
    return dict(sorted(marked.items()))


def set_totals_aside(rows: Rows, amounts: Amounts, marked: dict[int, Sign]) -> None:
    statistics = _statistics(rows)
    edges = [0, *marked, len(rows.cells)]
    doubtful = dict(marked)
    found: dict[int, int] = {}  # each with the digits that agree
    # First as if all of them were totals, and then with those that were none counted as rows.
    for left_out in (set(marked), set[int]()):
        sure = {index for index, sign in doubtful.items() if sign == "sure"}
        sums = Sums(amounts, rows.aside | found.keys() | left_out | sure | statistics.keys())
        for index, sign in list(doubtful.items()):
            if digits := _agreement(rows, sums, index, edges, sign):
                found[index] = digits
                del doubtful[index]
    accidents = _accidents(rows, amounts, marked, found)
    for index in sorted(found):
        if index in accidents:
            rows.note(index, DOUBT)
        else:
            rows.set_aside(index, "total-left-out" if marked[index] != "bare" else "total-adds-up")
    last = max(rows.kept(), default=0) if doubtful else 0
    for index, sign in doubtful.items():
        has_amounts = any(each[index] for each in amounts.values())
        if sign == "sure":
            rows.set_aside(index, "total-does-not-add-up" if has_amounts else "total-left-out")
        elif sign == "bare" and index - 1 in rows.aside and any(is_word(rows.cells[index][at]) for at in amounts):
            rows.set_aside(index, "line-after-total")
        elif _is_plainly_worded(rows, index, sign) or (sign == "whole" and _is_the_largest(amounts, index)):
            rows.note(index, "false-total")
        elif sign == "bare" and index == last and has_amounts:
            rows.note(index, "unlabelled-row")
    for index, reckon in statistics.items():
        others = [each for each in rows.kept() if each not in statistics]
        columns = [(each[index], [each[at] for at in others if each[at]]) for each in amounts.values() if each[index]]
        slack = 0.5 if reckon is fmean else 0
        if any(len(members) > 1 and abs(reckon(members) - amount) <= slack for amount, members in columns):
            rows.set_aside(index, "derived-figure")


def note_parts_and_balances(rows: Rows, telling: Sequence[Label]) -> None:
    """Notes the rows that are parts of others, or balances. They are data to some questions, so they stay."""
    for index, _, label in telling if rows.columns("amount") else ():
        if _PART.match(label):
            rows.note(index, "part-of-row-above")
        elif _BALANCE.fullmatch(label):
            rows.note(index, "balance-row")


def telling_labels(rows: Rows) -> Iterator[Label]:
    """The short cells with a word that may matter. One that nearly every row has tells nothing."""
    for column, kind in enumerate(rows.kinds):
        cells = rows.column(column)
        words = set(cells) if kind == "text" else _words_among(cells)
        if telling := {cell: _bare(cell) for cell in words if len(cell) < 60 and _ANY.search(cell.lower())}:
            found = [index for index, cell in enumerate(cells) if cell in telling and index not in rows.aside]
            totals = {cell for cell in telling if names_a_total(cell)}
            if sum(cells[index] in totals for index in found) < max(2, 0.9 * (len(cells) - len(rows.aside))):
                yield from ((index, column, telling[cells[index]]) for index in found)


def _words_among(figures: list[str]) -> set[str]:
    """The cells that are words. A stretch of plain figures is ruled out whole, which is several times quicker."""
    words = set[str]()
    for start in range(0, len(figures), _CELLS_AT_ONCE):
        cells = figures[start : start + _CELLS_AT_ONCE]
        if "".join(cells).encode(errors="replace").translate(None, b"0123456789.,-/: "):
            words.update(cell for cell in cells if not cell[-1:].isdigit())
    return words


def _sign(rows: Rows, index: int, column: int, label: str) -> Sign | None:
    row = rows.cells[index]
    if len(filled(row)) > 1 and not any(map(is_value, filled(row))):
        return "sure" if _SURELY.fullmatch(label) and rows.columns("amount") and not any(row[:column]) else None
    is_remark = any(is_value(row[each]) for each in rows.columns("amount") if each < column)
    if _SURELY.fullmatch(label):
        is_dated = any(is_value(row[each]) for each in rows.columns("date"))
        return "worded" if is_remark and (is_dated or len(label) > 2) else "sure"
    if _PERHAPS.search(label):
        if _words_an_amount(rows, index, column):
            return None
        is_misplaced = rows.kinds[column] in ("date", "amount", "code") and is_word(label)
        others = [each for each in rows.columns("text", "date") if each != column]
        is_last = rows.aside.issuperset(range(index + 1, len(rows.cells)))
        stands_alone = is_last and label.lower() in ("total", "totals") and others and not any(row[at] for at in others)
        return "sure" if is_misplaced or stands_alone else "worded"
    return "whole" if _WHOLE.fullmatch(label) else None


def _words_an_amount(rows: Rows, index: int, column: int) -> bool:
    """Whether the cell is an amount in words, as 共计59万元 is, among others, and its row has labels of its own."""
    row, others = rows.cells[index], [each[column] for each in rows.sample if each[column]]
    is_among_amounts = 2 * sum(any(amounts_in(cell)) for cell in others[:20]) > len(others[:20])
    return is_among_amounts and any(amounts_in(row[column])) and column > 0 and all(row[:column])


def _statistics(rows: Rows) -> dict[int, Callable[[list[float]], float]]:
    """The last rows, if they are labelled as a mean, a highest or a lowest value."""
    found = {}
    for index in [each for each in range(len(rows.cells))[-8:] if each not in rows.aside]:
        for pattern, reckon in _STATISTICS.items():
            if re.fullmatch(pattern, _bare("".join(filled(rows.cells[index])[:1])), re.IGNORECASE):
                found[index] = reckon
    return found


def _accidents(rows: Rows, amounts: Amounts, marked: dict[int, Sign], found: dict[int, int]) -> set[int]:
    """The rows that may add up by chance: others like them do not, or they are dated, or no total is at an end."""
    worded = {index for index, sign in marked.items() if sign == "worded"}
    is_a_name = len(worded - found.keys()) >= len(worded & found.keys())
    weak = (index for index, digits in found.items() if marked[index] != "sure" and digits < _TELLING_DIGITS)
    accidents = {index for index in weak if rows.is_an_entry(index) or (is_a_name and index in worded)}
    bare = {index for index, sign in marked.items() if sign == "bare" and any(each[index] for each in amounts.values())}
    kept = list(rows.kept()) if bare else [0]
    is_closed = any(index in found or marked.get(index) == "sure" for index in (kept[0], kept[-1]))
    if bare <= found.keys() and (is_closed or sum(found[index] for index in bare) >= CONVINCING_DIGITS):
        return accidents
    are_common = len(bare - found.keys()) > len(bare & found.keys())
    return accidents | {index for index in bare & found.keys() if are_common or found[index] < CONVINCING_DIGITS}


def _agreement(rows: Rows, sums: Sums, index: int, edges: list[int], sign: Sign) -> int:
    """How many of its digits are sums of the rows above it or below it, as far as some other total or the end."""
    at = bisect_left(edges, index, 1)
    above = [range(edge, index) for edge in {0, *edges[max(0, at - _NEAREST_TOTALS) : at]}]
    below = [range(index + 1, edge) for edge in {edges[-1], *edges[at + 1 : at + _NEAREST_TOTALS]}]
    may_sum_one = sign == "sure" or (sign == "worded" and (index > 1 or "" in rows.cells[index]))
    for run in sorted([*above, *below], key=len):
        least = 1 if may_sum_one and run.stop == index else 2
        if (digits := sums.evidence(index, run, is_rounded=True)) and sums.count(run[:1000]) >= least:
            return digits
    return 0


def _is_plainly_worded(rows: Rows, index: int, sign: Sign) -> bool:
    """Whether the label is a word for a total, and does not just hold one, as 小计算器 does."""
    inside = re.compile(r"(?<=\w)[合总小共累]计\w|[小累]计\w")
    return sign == "worded" and any(names_a_total(cell) and not inside.search(cell) for cell in rows.cells[index])


def _is_the_largest(amounts: Amounts, index: int) -> bool:
    return any(each[index] and each[index] == max(each) for each in amounts.values())


def _bare(cell: str) -> str:
    return cell.strip(" :：*【】")
