"""One piece of news, from whichever kind of source."""

import re

from msgspec import Struct


class Item(Struct, frozen=True, kw_only=True):
    key: str
    source: str  # a digest of its feed's, page's or file's name
    title: str
    link: str  # a web address, or a path in the workspace
    origin: str
    text: str
    date: str = ""
    aliases: tuple[str, ...] = ()  # keys that it has in any source. Within its own, two items may share them
    former_key: str = ""  # its key in a store of format 4 or before
    sums: dict[int, bytes] = {}  # of the lines of its source that it covers, by their places
    copies: tuple["Item", ...] = ()  # the same news in other sources, which it stands for
    is_an_addition: bool = False  # to a page or a file that an earlier digest had


def is_address(source: str) -> bool:
    return bool(re.match(r"https?://[^\s/]", source, re.IGNORECASE))
