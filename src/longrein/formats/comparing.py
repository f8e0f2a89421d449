"""The differences between two versions of a document, by clause, with changed figures and dates first."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from longrein.formats.amounts import amounts_in
from longrein.formats.dates import dates_in
from longrein.formats.differences import Pair, changed_words, paired
from longrein.formats.document import Block
from longrein.formats.word.clauses import DOTTED, NAMED, PLAIN, Clauses

Kind = Literal["changed", "added", "removed", "moved", "renumbered"]

_CONTEXT = 60  # characters on each side of a change
_LEAST_MOVED = 12  # characters. A shorter text may well be in two places by chance
_LIST_MARK = re.compile(r"[(（](?:\d\d?|[a-z]|[ivx]+|[一二三四五六七八九十]+)[)）]|[•–·▪]")
_PAGE_NUMBER = re.compile(r"(?i)(page|of|[第页共/\s\d—–-])*")


class Difference(Struct, frozen=True):
    kind: Kind
    before: str
    after: str
    old_place: str = ""
    new_place: str = ""
    old_page: int = 0
    new_page: int = 0
    figures: str = ""  # the amounts and dates that differ, as 30 → 45
    marked: str = ""  # the text with [-what went-] and {+what came+}


def by_clause(blocks: Sequence[Block]) -> list[Block]:
    """The blocks with their clauses as places, headers first and footers last, and without page numbers."""
    clauses, placed, seen = Clauses(), [], set()
    has_clauses = any(block.place.startswith("clause") for block in blocks)
    last_on_page = {block.page: block for block in blocks}
    for block in blocks:
        if block.text == str(block.page) and block is last_on_page[block.page]:
            continue
        if block.place in ("header", "footer") and (_PAGE_NUMBER.fullmatch(block.text) or block.text in seen):
            continue
        seen.add(block.text if block.place in ("header", "footer") else "")
        if not (has_clauses or block.place or block.cells):
            clauses.enter(block.text, "", "", block.level)
        placed.append(replace(block, place=block.place or clauses.place))
    return sorted(placed, key=lambda block: {"header": -1, "footer": 1}.get(block.place, 0))


def differences(old: Sequence[Block], new: Sequence[Block]) -> list[Difference]:
    keys, new_keys = ([_squeezed(_numbered(block.text)[1]) for block in each] for each in (old, new))
    pairs = list(_without_new_breaks(paired(keys, new_keys), old, new))
    added = defaultdict[str, list[int]](list)
    for first, second in pairs:
        if first is None and second is not None and len(new_keys[second]) >= _LEAST_MOVED:
            added[new_keys[second]].append(second)
    moves = {
        added[keys[first]].pop(0): first
        for first, second in pairs
        if second is None and first is not None and added[keys[first]]
    }
    found, moved = [], set(moves.values())
    for first, second in pairs:
        if second in moves:
            found.append(_difference("moved", old[moves[second]], new[second]))
        elif first is None or second is None:
            sides = (Block("") if first is None else old[first], Block("") if second is None else new[second])
            found += [] if first in moved else [_difference("added" if first is None else "removed", *sides)]
        elif _squeezed(old[first].text) != _squeezed(new[second].text):
            found.append(
                _difference("changed" if keys[first] != new_keys[second] else "renumbered", old[first], new[second])
            )
    return sorted(
        found,
        key=lambda each: (not each.figures, each.kind == "renumbered", bool(each.figures) and each.kind != "changed"),
    )


def _without_new_breaks(pairs: list[Pair], old: Sequence[Block], new: Sequence[Block]) -> Iterator[Pair]:
    """Leaves out each stretch whose text is the same, and only divided otherwise, as a PDF's may be."""
    stretch: list[Pair] = []
    for pair in [*pairs, (None, None)]:
        first, second = pair
        if pair != (None, None) and (first is None or second is None or old[first].text != new[second].text):
            stretch.append(pair)
            continue
        olds = "".join(old[index].text for index, _ in stretch if index is not None)
        news = "".join(new[index].text for _, index in stretch if index is not None)
        yield from stretch if _squeezed(olds) != _squeezed(news) else ()
        stretch = []


def _difference(kind: Kind, old: Block, new: Block) -> Difference:
    (number, before), (new_number, after) = _numbered(old.text), _numbered(new.text)
    marked = _marked(before, after) if kind == "changed" else after or before
    label = f"{number} → {new_number}" if number and new_number and number != new_number else new_number or number
    figures = _changed_figures(before, after) if kind in ("changed", "added", "removed") else ""
    shown = label if kind == "renumbered" and "→" in label else f"{label} {marked}".strip()
    return Difference(kind, old.text, new.text, old.place, new.place, old.page, new.page, figures, shown)


def _numbered(text: str) -> tuple[str, str]:
    """A paragraph's number, and the rest."""
    found = next(filter(None, (each.match(text) for each in (NAMED, DOTTED, PLAIN, _LIST_MARK))), None)
    return (found[0], text[found.end() :].strip()) if found else ("", text)


def _squeezed(text: str) -> str:
    return re.sub(r"(?<!\d)\s+|\s+(?!\d)", "", text)


def _marked(old: str, new: str) -> str:
    parts, done = [], 0
    for each in changed_words(old, new):
        gone, come = old[each.start : each.stop], new[each.new_start : each.new_stop]
        if gone.strip() or come.strip():
            parts += [new[done : each.new_start], (f"[-{gone}-]" if gone else "") + (f"{{+{come}+}}" if come else "")]
            done = each.new_stop
    parts.append(new[done:])
    parts[::2] = [
        f"{each[:_CONTEXT]} … {each[-_CONTEXT:]}" if len(each) > 3 * _CONTEXT else each for each in parts[::2]
    ]
    return "".join(parts)


def _changed_figures(old: str, new: str) -> str:
    before, after = list(_figures(old)), list(_figures(new))
    if [meaning for meaning, _ in before] == [meaning for meaning, _ in after]:
        return ""
    gone, come = _beyond(before, after), _beyond(after, before)
    if not (gone or come):  # they have changed places
        gone, come = (
            [text for (meaning, text), (other, _) in zip(one, two, strict=True) if meaning != other]
            for one, two in ((before, after), (after, before))
        )
    if len(gone) == len(come):
        return "; ".join(f"{was} → {now}" for was, now in zip(gone, come, strict=True))
    return " → ".join(filter(None, map(", ".join, (gone, come))))


def _beyond(own: list[tuple[object, str]], others: list[tuple[object, str]]) -> list[str]:
    left, found = Counter(meaning for meaning, _ in others), []
    for meaning, text in own:
        left[meaning] -= 1
        found += [text] if left[meaning] < 0 else []
    return found


def _figures(text: str) -> Iterator[tuple[object, str]]:
    """Each date and amount: what it means, and how it is written."""
    for written in dates_in(text):
        yield frozenset(written.readings.values()), text[written.start : written.end]
        text = text[: written.start] + " " * (written.end - written.start) + text[written.end :]
    for amount in amounts_in(text):
        shown = text[amount.start : amount.end]
        is_a_word = shown.lower() in ("一", "one") and not re.match(
            r"[年天日月周倍]|个|\s(day|week|month|year)", text[amount.end :]
        )
        if not is_a_word:
            sign = "-" if any(each < 0 for each in amount.readings.values()) else ""
            currency = f" {amount.currency}" if amount.currency and shown[-1].isdigit() else ""
            unit = "%" if amount.out_of == 100 else currency
            yield (frozenset(amount.readings.values()), amount.currency, amount.out_of), sign + shown + unit
