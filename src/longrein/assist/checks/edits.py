"""Carries out the edits that a model points at, on just those lines, and refuses one that is in doubt."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal

from longrein.assist.checks.aim import DoubtError, Numbered, line_meant, refuse_lines_nobody_spoke_of, users_words
from longrein.assist.checks.answers import given, new_years, unbacked
from longrein.assist.desk import Desk
from longrein.assist.prompts import REMARKS
from longrein.core.messages import Json
from longrein.guards.receipts.check import undated
from longrein.guards.receipts.numbers import values_in
from longrein.machine.terms import telling_terms

_CODE_DIGITS = 5  # a number so long, such as a phone's, is the same thing wherever it stands
_NUMBER = re.compile(r"(?m)^\d+\| ")  # of a line, as the model was shown it


def edited(desk: Desk, name: str, lines: Numbered, edits: Sequence[Json], is_named: bool) -> list[str]:
    """The lines afterwards. Raises `DoubtError`. Only a file that the request names may get the model's own words."""
    kept, added = dict(lines), dict[int, list[str]]()
    around, known = "\n".join(lines.values()), telling_terms(f"{given(desk)} {desk.gist}")
    pointed_at = {edit.get("line") for edit in edits}
    refuse_lines_nobody_spoke_of(desk, name, lines, edits)
    for edit in edits:
        if "add" in edit:
            added.setdefault(edit["after"], []).extend(new := _NUMBER.sub("", edit["add"].strip("\n")).split("\n"))
            if desk.question.strip() in edit["add"]:
                raise DoubtError(REMARKS["the request itself"])
            old = ""
        elif "move_after" in edit:
            if (number := edit["line"]) not in kept or not users_words(desk, lines)[number]:
                raise DoubtError(REMARKS["unasked"].format(lines[number]))
            added.setdefault(edit["move_after"], []).append(kept.pop(number))
            continue
        elif "remove" in edit:
            del kept[line_meant(desk, kept, edit["line"], edit["remove"].strip(), pointed_at)]
            continue
        else:
            old, number = edit["old"], line_meant(desk, kept, edit["line"], edit["old"], pointed_at)
            if kept[number].count(old) > 1 and old not in desk.question:
                raise DoubtError(REMARKS["twice in the line"].format(old, number))
            kept[number] = kept[number].replace(old, edit["new"])
            new = kept[number].split("\n")
            if not is_named and _is_lost(lines[number], kept[number], known):
                raise DoubtError(REMARKS["lost"].format(number))
            if _is_another_record(lines[number], kept[number], desk.requested()):
                raise DoubtError(REMARKS["another record"].format(number))
        if figure := invented_figure(desk, "\n".join(new), old, around):
            raise DoubtError(REMARKS["invented"].format(figure))
        words = {term for term in telling_terms("\n".join(new)) - telling_terms(around) if term.isalpha()}
        if len(words) > 1 and not words & known and not is_named:
            raise DoubtError(REMARKS["unasked"].format(new[0]))
        if name.lower().endswith(".csv") and not _widths(new) <= _widths(lines.values()):
            raise DoubtError(REMARKS["other columns"].format(next(iter(lines.values()), "")))
    numbers = sorted({*lines, *added})
    return [
        line for number in numbers for line in (*([kept[number]] if number in kept else []), *added.get(number, ()))
    ]


def passed_over(desk: Desk, name: str, lines: Numbered, edits: Sequence[Json]) -> str:
    """A remark on other lines that have what the request replaces, where nothing in it singles out the edited ones."""
    request = desk.question
    asked = (telling_terms(request) - telling_terms(name)) | set(re.findall(r"\d+", request))
    olds = dict.fromkeys(each["old"] for each in edits if each.get("old"))
    for old in (each for each in olds if each in request or _codes_in(each)):
        marks = {
            n: asked & {*telling_terms(line), *re.findall(r"\d+", line)} for n, line in lines.items() if old in line
        }
        own = [marks.pop(each["line"], set()) for each in edits if each.get("old") == old]
        if others := [str(number) for number, each in marks.items() if each >= own[0]]:
            return REMARKS["elsewhere too"].format(old, ", ".join(others))
    return ""


def still_standing(before: list[str], after: list[str]) -> dict[str, int]:
    """The numbers, such as an extension, that were replaced in some lines, and how many lines still have each."""
    old, new = (Counter(code for line in lines for code in set(_codes_in(line, 3))) for lines in (before, after))
    return {code: new[code] for code in old - new if new[code]} if new - old else {}


def _codes_in(text: str, digits: int = _CODE_DIGITS) -> list[str]:
    return [each for each in re.findall(r"\d[\d-]+\d", undated(text)) if sum(map(str.isdigit, each)) >= digits]


def _widths(lines: Iterable[str]) -> set[int]:
    return set(map(len, csv.reader(lines)))


def _is_lost(line: str, new: str, known: set[str]) -> bool:
    """Whether most of the line goes, though nobody has spoken of it. A model may overwrite where it should add."""
    terms = telling_terms(line)
    return len(terms - telling_terms(new) - known) > max(2, len(terms) // 2)


def _is_another_record(row: str, new: str, said: str) -> bool:
    """Whether a row's first cell and another are both replaced, though the user has given neither of the old ones."""
    old_cells, new_cells = ([cell.strip() for cell in re.split(r"[,|\t]", each.strip("| "))] for each in (row, new))
    gone = [cell not in new_cells and cell not in said for cell in old_cells]
    return len(old_cells) == len(new_cells) > 2 and gone[0] and any(gone[1:])


def invented_figure(desk: Desk, new: str, old: str, around: str) -> str:
    """A figure that nobody gave, and that differs from the old one by no amount or percentage that was given."""
    known = given(desk, around)
    if years := new_years(desk, new, known):
        return years[0]
    steps = values_in(given(desk)) | set(map(Decimal, range(13)))
    for figure in unbacked(undated(new), known, desk.thought) if "evidence" not in desk.without else ():
        differences = [(abs(now - was), was) for now in values_in(figure) for was in values_in(old)]
        if not any(step in steps or (was and round(100 * step / was, 1) in steps) for step, was in differences):
            return figure
    return ""
