"""Totals that only arithmetic shows, such as a province above its towns. 10, 20 and 30 may be an accident, so a row is
set aside only if too many digits agree for that, or it lacks labels too. Otherwise it stays, and is named."""

from bisect import bisect
from collections.abc import Collection, Mapping
from heapq import nlargest
from itertools import pairwise, permutations

from longrein.core.words import say
from longrein.kits.tables.importing.cells import filled, is_word
from longrein.kits.tables.importing.rows import Rows
from longrein.kits.tables.importing.sums import CONVINCING_DIGITS, DOUBT, Amounts, Sums

_MOST_ROWS_SEARCHED = 5000
_LONG_RUN, _LARGEST_TRIED, _SLACK = 1000, 3, 1e-4
_MOST_COLUMNS_SEARCHED = 8

Runs = dict[int, range]  # by row, the run of rows that it sums up


def find_group_totals(rows: Rows, amounts: Amounts, marked: Collection[int]) -> None:
    """Sets the totals aside where the whole table falls into groups, each below or above its own."""
    if not _is_worth_searching(rows, amounts):
        return
    sums, kept = Sums(amounts, rows.aside | set(marked)), [index for index in rows.kept() if index not in marked]
    for is_below in (True, False):
        runs, order = _runs(sums, kept, is_below), kept if is_below else kept[::-1]
        for candidates in (order[1:], order[:-1], order):  # a grand total may stand at either end
            heads = _heads(candidates, runs)
            if sum(sums.count(runs[head]) > 1 for head in heads) > 1:
                _judge(rows, sums, {head: runs[head] for head in heads}, are_headings=is_below)
                return


def find_parents(rows: Rows, amounts: Amounts, marked: Mapping[int, str]) -> None:
    """Sets aside rows above their own parts, such as accounts, if the last total is right only without them."""
    if not marked:
        return
    left_out, total = rows.aside | set(marked), max(marked)
    sums = Sums(amounts, left_out)
    if sums.evidence(total, range(total), is_rounded=True):
        return
    runs = _runs(sums, [index for index in range(total) if index not in left_out], is_below=True)
    for least in (2, 1):
        parents = {index for index, run in runs.items() if sums.count(run) >= least}
        digits = Sums(amounts, left_out | parents).evidence(total, range(total)) if parents else 0
        if digits >= (CONVINCING_DIGITS if marked[total] == "bare" or rows.is_an_entry(total) else 1):
            for index in parents:
                rows.set_aside(index, "total-of-rows-below")
            return


def find_lone_totals(rows: Rows, amounts: Amounts) -> None:
    """Finds a first or last row that sums up all the others, and any that sums up its neighbours to many digits."""
    sums, kept = Sums(amounts, set(rows.aside)), list(rows.kept())
    if len(kept) < 3:
        return
    for index, run in ((kept[0], range(kept[1], kept[-1] + 1)), (kept[-1], range(kept[0], kept[-1]))):
        digits = sums.evidence(index, run)
        if (
            digits
            and sums.count(run[:50]) > 1
            and (index == kept[0] or len(kept) > 3 or digits > 2 or _lacks_labels(rows, index, run))
        ):
            _judge(rows, sums, {index: run})
            return
    if _is_worth_searching(rows, amounts):
        for index, run in (_runs(sums, kept, True) | _runs(sums, kept, False)).items():
            is_telling = 10 ** sums.evidence(index, run) > 400 * len(kept) or _lacks_labels(rows, index, run)
            if is_telling and len(run) < 200 and sums.count(run) > 1 and not rows.is_noted(index):
                rows.note(index, DOUBT)


def note_running_totals(rows: Rows, amounts: Amounts) -> None:
    """Notes a column that grows from row to row by another, or by the difference of two, as a balance does."""
    kept = [index for index in range(min(len(rows.cells), 200)) if index not in rows.aside]
    columns = {column: [amounts[column][index] for index in kept] for column in list(amounts)[:_MOST_COLUMNS_SEARCHED]}
    for column, values in columns.items() if len(kept) > 2 else ():
        others = [each for other, each in columns.items() if other != column]
        steps = [round(later - earlier, 4) for earlier, later in pairwise(values)]
        nothing = [0.0] * len(kept)
        for plus, minus in permutations([*others, nothing], 2) if len(set(steps)) > 1 else ():
            changes = (round(one - other, 4) for one, other in zip(plus[1:], minus[1:], strict=True))
            newest_first = (round(other - one, 4) for one, other in zip(plus[:-1], minus[:-1], strict=True))
            if any(all(map(float.__eq__, map(float, steps), each)) for each in (changes, newest_first)):
                rows.notes.append(say("running-total", rows.name(column)))
                break


def _is_worth_searching(rows: Rows, amounts: Amounts) -> bool:
    """Whether the table is short, or one of its largest amounts sums up its neighbours. A search would be slow."""
    if len(rows.cells) <= _MOST_ROWS_SEARCHED:
        return True
    sums = Sums(amounts, rows.aside)
    for column in list(amounts)[:_MOST_COLUMNS_SEARCHED]:
        before = sums.before[column]
        for index in (each for each in _largest(amounts[column], _LARGEST_TRIED) if each not in rows.aside):
            amount = amounts[column][index]
            above = _reaches(before[: max(index - 1, 0)], before[index] - amount)
            if amount and (above or _reaches(before[index + 3 :], before[index + 1] + amount)):
                return True
    return False


def _largest(amounts: list[float], count: int) -> list[int]:
    """Where they are, whatever their signs."""
    sizes = list(map(abs, amounts))
    return nlargest(count, range(len(sizes)), key=sizes.__getitem__)


def _reaches(sums: list[float], wanted: float) -> bool:
    ordered = sorted(sums)  # which they nearly are
    return bisect(ordered, wanted - _SLACK) < bisect(ordered, wanted + _SLACK)


def _runs(sums: Sums, kept: list[int], is_below: bool) -> Runs:
    """For each row, the shortest run of rows right below it, or above it, that it is the sum of."""
    runs: Runs = {}
    for column in list(sums.amounts)[:_MOST_COLUMNS_SEARCHED]:
        before, reached = sums.before[column], dict[float, int]()
        # Among gains and losses some long run adds up to anything, so only a large amount may sum up one.
        large = set(_largest(sums.amounts[column], 2 * len(before) // _LONG_RUN))
        for index in reversed(kept) if is_below else kept:
            amount = sums.amounts[column][index]
            wanted = before[index + 1] + amount if is_below else before[index] - amount
            if amount and index not in runs and (edge := reached.get(round(wanted, 4))) is not None:
                run = range(index + 1, edge) if is_below else range(edge, index)
                if (len(run) <= _LONG_RUN or index in large) and sums.evidence(index, run):
                    runs[index] = run
            reached[round(before[index + 1] if is_below else before[index], 4)] = index + 1 if is_below else index
    return runs


def _heads(order: list[int], runs: Runs) -> list[int]:
    """The totals, if every row is one of them or belongs to the one before it."""
    heads: list[int] = []
    for index in order:
        if not heads or index not in runs[heads[-1]]:
            if index not in runs:
                return []
            heads.append(index)
    return heads


def _judge(rows: Rows, sums: Sums, totals: Runs, are_headings: bool = False) -> None:
    digits = sum(sums.evidence(index, run) for index, run in totals.items() if sums.count(run[:50]) > 1)
    # A payment equals the bills that it settles, and has a date as they do.
    is_dated = any(rows.cells[index][column][:1].isdigit() for index in totals for column in rows.columns("date"))
    has_own_label = any(_has_own_label(rows, index, run) for index, run in totals.items())
    lack_labels = not has_own_label and all(_lacks_labels(rows, index, run) for index, run in totals.items())
    if not (lack_labels or (digits >= CONVINCING_DIGITS and not is_dated)):
        for index in totals:
            if not rows.is_noted(index):
                rows.note(index, DOUBT)
        return
    for index in totals:
        label = next(filter(is_word, filled(rows.cells[index])), "")
        is_shared = label in rows.cells[totals[index][0]]
        if are_headings and label and not is_shared:
            rows.sections[index] = label
            rows.set_aside(index, "total-of-section")
        else:
            rows.set_aside(index, "total-adds-up")


def _lacks_labels(rows: Rows, index: int, run: range) -> bool:
    """Whether it has nothing in a column in which all of the rows that it sums up have a label."""
    members = [rows.cells[each] for each in run[:200] if each not in rows.aside]
    columns = [column for column in rows.columns("text", "date", "code") if not rows.cells[index][column]]
    return any(all(member[column] for member in members) for column in columns)


def _has_own_label(rows: Rows, index: int, run: range) -> bool:
    """Whether it has a date or a number, as an entry does, that the first row which it sums up has not."""
    row, first = rows.cells[index], rows.cells[run[0]]
    labels = (row[column] for column in rows.columns("text", "date", "code") if row[column] != first[column])
    return any(letter.isdigit() for label in labels for letter in label)
