"""Whether the lines that a model points at are those that the user speaks of."""

import re
from collections.abc import Collection, Sequence

from longrein.assist.desk import Desk
from longrein.assist.prompts import REMARKS
from longrein.core.messages import Json
from longrein.guards.receipts.numbers import values_in
from longrein.machine.terms import telling_terms

Numbered = dict[int, str]


class DoubtError(Exception):
    """Tells the model what is wrong with its edit."""


def refuse_lines_nobody_spoke_of(desk: Desk, name: str, lines: Numbered, edits: Sequence[Json]) -> None:
    """Raises `DoubtError` if only lines with none of the user's words are to change, while another has some."""
    olds = {each["line"]: old for each in edits if (old := each.get("old") or each.get("remove"))}
    olds = {number: old for number, old in olds.items() if old in lines.get(number, "")}
    # A day or a month is in many lines by chance.
    fits = {n: {w for w in words if len(w) > 2 or not w.isdigit()} for n, words in users_words(desk, lines).items()}
    gist = {term for term in telling_terms(desk.gist_without_verb) if not term.isdigit()}
    if not olds or any(fits[n] or old in desk.question or gist & telling_terms(lines[n]) for n, old in olds.items()):
        return
    # A user who wants a figure brought over from another file need not know the line.
    known = values_in(" ".join([desk.question, *lines.values()]))
    brings_a_finding = any(values_in(each.get("new", "")) - known for each in edits)
    is_another_meant = any(words - telling_terms(name) for words in fits.values()) and not brings_a_finding
    is_overwritten = any("remove" in each for each in edits) and any("add" in each for each in edits)
    if is_another_meant or is_overwritten:
        raise DoubtError(REMARKS["not spoken of"].format(min(olds)))


def line_meant(desk: Desk, lines: Numbered, number: int, words: str, pointed_at: Collection[object]) -> int:
    """The number of the line, which must have the words, and fit the request no worse than one that is left alone."""
    holders = {each: line for each, line in lines.items() if words and words in line}
    if number not in holders:  # it loses count of lines, so the one that fits the conversation best will do
        if len(best := best_fitting(desk, holders)) != 1:
            raise DoubtError(REMARKS["not in the line"].format(number, words, list(holders) or "none"))
        return best[0]
    fits = users_words(desk, holders)
    if better := {each: line for each, line in holders.items() if fits[number] < fits[each] and each not in pointed_at}:
        raise DoubtError(REMARKS["a better line"].format(best_fitting(desk, better)[0], number))
    return number


def best_fitting(desk: Desk, lines: Numbered, least: int = 0) -> list[int]:
    """The lines that have most of the user's words, and at least so many."""
    counts = {number: len(words) for number, words in users_words(desk, lines).items()}
    most = max([least, *counts.values()])
    return [number for number, count in counts.items() if count == most]


def users_words(desk: Desk, lines: Numbered) -> dict[int, set[str]]:
    """Those that each line has: of the request, and of the turn that it goes on from."""
    said = " ".join([desk.question, *(turn.question for turn in desk.turns[-1:])])
    asked = telling_terms(said)

    def words_in(line: str) -> set[str]:
        cells = {cell for cell in re.findall(r"\w+", line) if len(cell) == 1 and not cell.isascii()}  # such as 猫
        return asked & telling_terms(line) | {cell for cell in cells if cell in said}

    return {number: set() if line.startswith("#") else words_in(line) for number, line in lines.items()}
