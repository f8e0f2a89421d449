"""What is new in a page or a file. Only checksums of its lines are kept, and none of its text."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from longrein.core.ids import new_id
from longrein.core.tokens import text_tokens
from longrein.jobs.digest.items import Item, key_of
from longrein.store.digested import SUM_BYTES, Digested

_PIECE = re.compile(r".{1,400}\n|.{1,400}\Z|.{1,400}?(?:[。！？；]|[.!?;] )|.{1,400}")


def whole(text: str, link: str, origin: str, date: str) -> Item:
    title = text.strip().partition("\n")[0].lstrip("# ")[:80]
    key = key_of(" ".join(text.split()))
    return Item(key=key, source=key_of(link), title=title, link=link, origin=origin, text=text, date=date)


def new_parts(item: Item, digested: Digested, workspace: str, tokens: int) -> list[Item]:
    """The whole, if none of it was there before; and otherwise its new lines, in parts of up to `tokens`."""
    lines, earlier = dict(_summed(item.text)), digested.sums_of(workspace, item.source)
    if earlier is None and digested.sources_of(workspace, [item.key]):  # it is a copy, or has been renamed
        digested.put_sums(workspace, item.source, set(lines))
        return []
    seen = (earlier or set()) & lines.keys()
    if earlier and seen != earlier:  # so that a line which comes back is news again
        digested.put_sums(workspace, item.source, seen)
    if not seen:
        key = item.key if earlier is None else new_id()
        return [replace(item, key=key, aliases=(item.key,), sums=frozenset(lines))] if lines else []
    parts, room = list[dict[bytes, str]](), 0
    for checksum, line in lines.items():
        if checksum not in seen:
            if (room := room - text_tokens(line)) < 0:
                parts.append({})
                room = tokens - text_tokens(line)
            parts[-1][checksum] = line
    items = [
        replace(item, key=new_id(), text="".join(part.values()).strip(), sums=frozenset(part), is_an_addition=True)
        for part in parts
    ]
    return [*items[:-1], *(replace(last, aliases=(item.key,)) for last in items[-1:])]


def _summed(text: str) -> Iterator[tuple[bytes, str]]:
    """Its lines, and the sentences of long ones. A line that stands twice has two checksums."""
    counts = Counter[str]()
    for piece in _PIECE.findall(text):
        if words := " ".join(piece.split()):
            counts[words] += 1
            named = f"{counts[words]} {words}".encode(errors="replace")
            yield hashlib.blake2b(named, digest_size=SUM_BYTES).digest(), piece
