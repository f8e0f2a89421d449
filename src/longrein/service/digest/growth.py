"""What is new in a page or a file. Only checksums of its lines are kept, and none of its text."""

import hashlib
import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import takewhile

from msgspec.structs import replace

from longrein.core.ids import new_id
from longrein.core.tokens import text_tokens
from longrein.machine.homes import digest_of
from longrein.service.digest.items import Item
from longrein.store.digested import SUM_BYTES, Digested

_UNREAD = bytes(SUM_BYTES)  # in place of a line that no item has covered yet
_TELLING_CHARS, _HEADING_TOKENS, _MOST_COMPARED = 200, 100, 5000
_PIECE = re.compile(r".{1,400}\n|.{1,400}\Z|.{1,400}?(?:[。！？；]|[.!?;] )|.{1,400}")


def whole(text: str, link: str, origin: str, date: str) -> Item:
    title = text.strip().partition("\n")[0].lstrip("# ")[:80]
    key = digest_of(" ".join(text.split()))
    return Item(key=key, source=digest_of(link), title=title, link=link, origin=origin, text=text, date=date)


def new_parts(item: Item, digested: Digested, workspace: str, tokens: int) -> list[Item]:
    """The whole, if none of it was there before; and otherwise its new lines, in parts of up to `tokens`."""
    lines = [each for each in _PIECE.findall(item.text) if each.strip()]
    sums, earlier = list(map(_checksum, lines)), digested.sums_of(workspace, item.source)
    new = _new_places(earlier or [], sums)
    if earlier is None and (source := digested.sources_of(workspace, [item.key]).get(item.key)) is not None:
        # It has been renamed or copied, or was seen before lines were. A few words may be alike by chance.
        new = new if source and len(item.text) < _TELLING_CHARS else []
    if sums != earlier:
        unread = set(new)
        digested.put_sums(workspace, item.source, (_UNREAD if at in unread else each for at, each in enumerate(sums)))
    if new and len(new) == len(lines):
        return [replace(item, key=new_id(), aliases=(item.key,), sums=dict(enumerate(sums)))]
    items = [
        replace(item, key=new_id(), text=_text_of(part, lines), sums={at: sums[at] for at in part}, is_an_addition=True)
        for part in _in_parts(new, lines, tokens - _HEADING_TOKENS)
    ]
    return [*items[:-1], *(replace(last, aliases=(item.key,)) for last in items[-1:])]


def _checksum(line: str) -> bytes:
    return hashlib.blake2b(" ".join(line.split()).encode(errors="replace"), digest_size=SUM_BYTES).digest()


def _new_places(old: list[bytes], new: list[bytes]) -> list[int]:
    """Where the new lines are, going by their order too, since a log says the same thing on different days."""
    start = _common_length(old, new)
    end = _common_length(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if min(len(old), len(new)) > _MOST_COMPARED:  # that would take time by the square of their number
        left, places = Counter(old), []
        for at, each in enumerate(new, start):
            left[each] -= 1
            places += [at] if left[each] < 0 else []
        return places
    blocks = SequenceMatcher(None, old, new).get_matching_blocks()
    kept = {at for block in blocks for at in range(block.b, block.b + block.size)}
    return [start + at for at in range(len(new)) if at not in kept]


def _common_length(one: list[bytes], other: list[bytes]) -> int:
    return sum(takewhile(bool, map(bytes.__eq__, one, other)))


def _in_parts(places: list[int], lines: list[str], tokens: int) -> list[list[int]]:
    parts, room = list[list[int]](), 0
    for at in places:
        if (room := room - text_tokens(lines[at])) < 0:
            parts.append([])
            room = tokens - text_tokens(lines[at])
        parts[-1].append(at)
    return parts


def _text_of(part: list[int], lines: list[str]) -> str:
    """The new lines, with the heading that each stretch stands under as far as there is room."""
    shown, room = set(part), _HEADING_TOKENS
    for start in [at for at in part if at - 1 not in shown and not lines[at].startswith("#")]:
        heading = next((at for at in range(start, max(-1, start - 200), -1) if lines[at].startswith("#")), start)
        if heading not in shown and (room := room - text_tokens(lines[heading])) >= 0:
            shown.add(heading)
    return "".join(lines[at] for at in sorted(shown)).strip()
