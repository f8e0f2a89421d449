"""Replaces text in a Word file, given as the reader shows it."""

import re
from difflib import SequenceMatcher, get_close_matches

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.formats.word.changes import Changes
from longrein.formats.word.layout import Layout
from longrein.formats.word.matching import Spot, occurrences, spots_near
from longrein.formats.word.package import Package
from longrein.formats.word.pieces import Line
from longrein.formats.word.protection import check_is_unsigned, check_may_change, demands_tracking
from longrein.formats.word.references import follow_changes
from longrein.formats.word.revision import Revision
from longrein.formats.word.tracking import Tracker, is_revised

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
HEADING_SIGNS = re.compile(r"^#{1,9} ", re.MULTILINE)
MAX_QUOTED = 300


class Edited(Struct, frozen=True):
    data: bytes
    pairs: list[tuple[str, str]]  # each changed paragraph or row before and after, from reading the new file
    is_tracked: bool


def edited(
    data: bytes, old: str, new: str, replace_all: bool, author: str = "", track: bool = False, comment: str = ""
) -> Edited:
    """The file with `old` changed to `new`. That is tracked if it is asked for, or the document calls for it."""
    if not old.strip():
        raise ToolError("The text to replace is empty. To add a paragraph, give the one before it, and then both.")
    if NOT_IN_XML.search(new + comment):
        raise ToolError("The new text has a control character, which a Word file cannot hold. Leave it out.")
    try:
        layout = Layout(Package(data))
    except ToolError as error:
        raise ToolError(f"The file cannot be edited: {error}.") from None
    check_is_unsigned(layout.package)
    spots = spots_near(layout.lines, old)
    spans = occurrences(spots, old)
    if not spans:
        old, new = HEADING_SIGNS.sub("", old), HEADING_SIGNS.sub("", new)
        spans = occurrences(spots, old)
    if not spans:
        raise ToolError(_absence(layout.lines, old))
    counted = [span for span in spans if not spots[span.start].line.is_repeat]
    if len(counted) > 1 and not replace_all:
        examples = " and ".join(_quoted(spots[span.start].line.text) for span in counted[:2])
        raise ToolError(
            f"The text occurs {len(counted)} times, first in {examples}. "
            "Give more of the words around it, or set replace_all to change every one."
        )

    def collected(tracker: Tracker | None) -> Changes:
        revision = Revision(spots, Changes(tracker), is_about_spaces=old.split() == new.split())
        for span in spans if old != new else ():
            revision.replace(span, new)
        return revision.changes

    tracker = Tracker(layout.package, author)
    changes = collected(tracker if track or comment or demands_tracking(layout.package) else None)
    if not changes.tracker and any(map(is_revised, changes.touched)):
        changes = collected(tracker)  # or it would pass for part of someone's proposal
    check_may_change(layout, changes.touched, bool(comment))
    follow_changes(layout, changes)
    if comment:
        _comment(layout.package, [spots[at] for at in (counted or spans)[0]], changes, tracker, comment)
    result = layout.package.saved(changes.apply())
    pairs = _differences(layout.lines, Layout(Package(result)).lines)
    if not pairs:
        raise ToolError(
            "Nothing would change. Give new words: automatic numbers, formatting and marks such as [^1] "
            "can be changed only in Word."
        )
    return Edited(result, pairs, bool(changes.tracker and changes.touched))


def _comment(package: Package, spots: list[Spot], changes: Changes, tracker: Tracker, text: str) -> None:
    own = [(spot.piece, spot.offset) for spot in spots if spot.piece.is_in_a_run and "deleted" not in spot.piece.look]
    if not own or package.part_of(own[0][0].node) != package.main:
        raise ToolError("A comment can only stand on words in the body of the document.")
    changes.surround(own[0], own[-1], *tracker.comment(text))


def _absence(lines: list[Line], old: str) -> str:
    texts = [line.text for line in lines]
    parts = [part.strip() for part in old.splitlines() if part.strip()] or [old]
    missing = next((part for part in parts if not any(part in text for text in texts)), parts[0])[:MAX_QUOTED]
    if any(missing in piece.text for line in lines for piece in line.pieces if piece.kind in ("label", "mark")):
        return "That text is an automatic number, a comment or a link's address, which can be changed only in Word."
    pairs = {missing[at : at + 2] for at in range(len(missing))}
    shortlist = sorted(texts, key=lambda text: -sum(pair in text for pair in pairs))[:3]
    if not shortlist:
        return "The document has no text to replace. Write a new file instead."
    nearest = next(iter(get_close_matches(missing, shortlist, n=1)), shortlist[0])
    return f"The text is not in the document. The nearest paragraph is {_quoted(nearest)}. Copy the words exactly."


def _quoted(text: str) -> str:
    return f'"{text[:MAX_QUOTED]}…"' if len(text) > MAX_QUOTED else f'"{text}"'


def _differences(before: list[Line], after: list[Line]) -> list[tuple[str, str]]:
    """The changed lines. One whose automatic number alone has moved is not among them."""

    def wordings(lines: list[Line]) -> list[str]:
        return ["".join(piece.text for piece in line.pieces if piece.kind != "label") for line in lines]

    old, new = wordings(before), wordings(after)
    if len(old) == len(new):
        spans = [(at, at + 1, at, at + 1) for at in range(len(old)) if old[at] != new[at]]
    else:
        spans = [each[1:] for each in SequenceMatcher(None, old, new).get_opcodes() if each[0] != "equal"]
    pairs = []
    for old_start, old_stop, new_start, new_stop in spans:
        for step in range(max(old_stop - old_start, new_stop - new_start)):
            was = before[old_start + step].text if old_start + step < old_stop else ""
            now = after[new_start + step].text if new_start + step < new_stop else ""
            pairs.append((was, now))
    return pairs
