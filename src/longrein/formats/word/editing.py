"""Replaces text in a Word file, given as the reader shows it."""

import re
from difflib import SequenceMatcher, get_close_matches

from longrein.core.errors import ToolError
from longrein.formats.package import W
from longrein.formats.word.layout import Layout
from longrein.formats.word.matching import occurrences, spots_near
from longrein.formats.word.package import OFF, Package
from longrein.formats.word.pieces import Line
from longrein.formats.word.revision import Revision

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
HEADING_SIGNS = re.compile(r"^#{1,9} ", re.MULTILINE)
MAX_QUOTED = 300


def edited(data: bytes, old: str, new: str, replace_all: bool) -> tuple[bytes, list[tuple[str, str]]]:
    """The file with `old` changed to `new`, and each changed paragraph or row before and after.

    The pairs come from reading the new file, so they show what happened and not what was meant.
    """
    if not old.strip():
        raise ToolError("The text to replace is empty. To add a paragraph, give the one before it, and then both.")
    if NOT_IN_XML.search(new):
        raise ToolError("The new text has a control character, which a Word file cannot hold. Leave it out.")
    try:
        layout = Layout(Package(data))
    except ToolError as error:
        raise ToolError(f"The file cannot be edited: {error}.") from None
    _check_is_unlocked(layout.package)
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
    revision = Revision(spots, is_about_spaces=old.split() == new.split())
    for span in spans:
        revision.replace(span, new)
    result = layout.package.saved(revision.changes.apply())
    pairs = _differences(layout.lines, Layout(Package(result)).lines)
    if not pairs:
        raise ToolError(
            "Nothing would change. Give new words: automatic numbers, formatting and marks such as [^1] "
            "can be changed only in Word."
        )
    return result, pairs


def _check_is_unlocked(package: Package) -> None:
    if any(name.startswith("_xmlsignatures/") for name in package.names):
        raise ToolError("The document is digitally signed, and an edit would void that. Edit an unsigned copy.")
    for protection in package.children("settings", "documentProtection"):
        is_enforced = protection.get(W + "enforcement", "0") not in OFF
        if is_enforced and protection.get(W + "edit") in ("readOnly", "comments", "trackedChanges"):
            raise ToolError("The document is protected against editing. Turn off Restrict Editing in Word first.")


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
