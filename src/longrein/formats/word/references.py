"""Makes what points to changed text follow it: the address behind a link, cross-references and a table of contents."""

import re
from collections import defaultdict
from collections.abc import Sequence

from lxml import etree

from longrein.formats.differences import changed_words
from longrein.formats.package import Element, R, W
from longrein.formats.word.changes import Changes, Character
from longrein.formats.word.layout import Layout
from longrein.formats.word.package import Package
from longrein.formats.word.pieces import Field, Piece, text_of
from longrein.formats.word.runs import shell, text_nodes
from longrein.formats.word.tracking import INSERTED

_ADDRESS = re.compile(
    r"https?://[!-~]*[\w/]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+|(?:[\w-]+\.)+[a-z]{2,}(?:/[!-~]*\w)?", re.ASCII
)
_COPIES_A_BOOKMARK = re.compile(r'\s*(?:REF\s+(?!.*\\[nprw])|HYPERLINK\s+\\l\s+")([^\s"]+)', re.IGNORECASE)
_LINKS_TO = re.compile(r'\s*HYPERLINK\s+"([^"]+)"', re.IGNORECASE)


def characters_of(pieces: Sequence[Piece]) -> list[Character]:
    return [(piece, offset) for piece in pieces for offset in range(len(piece.text))]


def follow_changes(layout: Layout, changes: Changes) -> None:
    pieces = [
        piece for line in layout.lines for piece in line.pieces if piece.is_in_a_run and "deleted" not in piece.look
    ]
    links = defaultdict[Element, list[Piece]](list)  # by the element or the field that makes each
    copies = defaultdict[str, dict[Element, list[Piece]]](lambda: defaultdict(list))  # the same, by bookmark
    for piece in pieces:
        link = next(piece.node.iterancestors(W + "hyperlink"), None)
        if (
            piece.kind == "text"
            and (holder := link if link is not None else next(reversed(piece.fields), None)) is not None
        ):
            links[holder].append(piece)
        elif piece.kind == "fixed":
            copied = [(found[1], each) for each in piece.fields if (found := _COPIES_A_BOOKMARK.match(each.code))]
            for name, holder in [*copied, *([] if link is None else [(link.get(W + "anchor"), link)])][:1]:
                copies[name][holder].append(piece)
    for name, sources in _bookmarked(layout.package, pieces).items() if copies else ():
        for copy in copies[name].values() if any(map(changes.is_changed, sources)) else ():
            _copy(text_of(sources), changes.text_of(sources), copy, changes)
    for holder, shown in links.items():
        if any(map(changes.is_changed, shown)):
            _follow_link(layout.package, holder, shown, changes)


def _bookmarked(package: Package, pieces: list[Piece]) -> dict[str, list[Piece]]:
    by_node, names, found = {piece.node: piece for piece in pieces}, {}, defaultdict(list)
    for node in package.root(package.main).iter(W + "bookmarkStart", W + "bookmarkEnd", W + "t"):
        if node.tag == W + "bookmarkStart":
            names[node.get(W + "id")] = node.get(W + "name")
        elif node.tag == W + "bookmarkEnd":
            names.pop(node.get(W + "id"), None)
        for name in names.values() if node in by_node else ():
            found[name].append(by_node[node])
    return found


def _copy(old: str, new: str, copy: list[Piece], changes: Changes) -> None:
    if (start := text_of(copy).rfind(old)) < 0:
        return
    characters = characters_of(copy)[start : start + len(old)]
    new = new.partition("\n")[0]
    for each in changed_words(old, new):
        text = new[each.new_start : each.new_stop]
        if each.start < each.stop:
            changes.overwrite(characters[each.start : each.stop], text)
        else:
            piece, offset = characters[max(each.start - 1, 0)]
            changes.insert(piece, offset + (each.start > 0), text)


def _follow_link(package: Package, holder: Element, shown: list[Piece], changes: Changes) -> None:
    """If the link shows an address, and that becomes another, it leads there."""
    text = changes.text_of(shown)
    old, new = _ADDRESS.findall(text_of(shown)), _ADDRESS.findall(text)
    part, found = package.part_of(shown[0].node), _LINKS_TO.match(holder.code) if isinstance(holder, Field) else None
    target = found[1] if found else "" if isinstance(holder, Field) else package.target(part, holder.get(R + "id"))
    if not (target.startswith(("http", "mailto:")) and len(old) == len(new) == 1 and old != new):
        return
    address = _with_scheme(new[0], target).replace('"', "%22")
    if found and holder.nodes[0].tag == W + "instrText":
        code = [Piece(node.text or "", "text", node=node) for node in holder.nodes]
        changes.overwrite(characters_of(code)[found.start(1) : found.end(1)], address)
        return
    element = holder.nodes[0] if found else holder
    if changes.tracker:  # a second link, so that rejecting the change brings the first one back
        element.addnext(element := etree.Element(element.tag, element.attrib))
        element.append(run := shell(shown[0].node.getparent()))
        run.extend(text_nodes(text.replace("\n", " ")))
        changes.tracker.mark_run(run, INSERTED)
        changes.forget(shown)
        changes.delete(characters_of(shown))
    if found:
        element.set(W + "instr", holder.code.replace(target, address))
    else:
        relink(package, part, element, address)


def _with_scheme(address: str, old_target: str) -> str:
    if "://" in address:
        return address
    if "@" in address:
        return f"mailto:{address}"
    return f"http://{address}" if old_target.startswith("http:") else f"https://{address}"


def relink(package: Package, part: str, link: Element, address: str) -> None:
    old = link.get(R + "id")
    link.set(R + "id", package.link(part, "hyperlink", address, is_external=True))
    if all(each.get(R + "id") != old for each in package.root(part).iterfind(f".//*[@{R}id]")):
        package.unlink(part, old)
