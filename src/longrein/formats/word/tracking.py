"""Records changes as Word's Track Changes does, adds comments, and accepts what is recorded."""

from datetime import datetime
from itertools import count

from lxml import etree

from longrein.formats.package import Element, W, find, name_of
from longrein.formats.word.package import Package, integer
from longrein.formats.word.runs import REVISIONS, add_to_mark, lift, neighbour, properties_of, text_nodes

INSERTED, DELETED = "ins", "del"
_WHEN_DELETED = {W + "t": W + "delText", W + "instrText": W + "delInstrText"}
_FORMAT_CHANGES = tuple(f"{W}{name}PrChange" for name in ("r", "p", "sect", "tbl", "tr", "tc"))
_MOVE_RANGES = tuple(f"{W}move{way}Range{end}" for way in ("From", "To") for end in ("Start", "End"))
_COMMENTS = "application/vnd.openxmlformats-officedocument.wordprocessingml.comments+xml"


class Tracker:
    def __init__(self, package: Package, author: str) -> None:
        self._package, self._author = package, author
        # Word writes the time on the wall, and puts a Z after it.
        self._signature = {W + "author": author, W + "date": f"{datetime.now():%Y-%m-%dT%H:%M}:00Z"}

    def is_own_insertion(self, node: Element) -> bool:
        return any(each.get(W + "author") == self._author for each in node.iterancestors(W + "ins"))

    def mark_run(self, run: Element, kind: str) -> None:
        run.addprevious(wrapper := self._revision(kind))
        wrapper.append(run)
        if kind == INSERTED:
            lift(wrapper, ("ins", "moveTo"))  # or it would be the other person's too
        for node in run.iterchildren(*_WHEN_DELETED) if kind == DELETED else ():
            node.tag = _WHEN_DELETED[node.tag]

    def mark_end(self, paragraph: Element, kind: str) -> None:
        if find(paragraph, f"pPr/rPr/{kind}") is None:
            add_to_mark(paragraph, self._revision(kind))

    def mark_block(self, block: Element, kind: str) -> None:
        """Marks all of a paragraph, a row or a table."""
        for run in list(block.iter(W + "r")):
            is_gone = next(run.iterancestors(W + "del", W + "moveFrom"), None) is not None
            if not is_gone and name_of(run.getparent()) != kind and find(run, "commentReference") is None:
                self.mark_run(run, kind)
        for paragraph in block.iter(W + "p"):
            self.mark_end(paragraph, kind)
        for row in block.iter(W + "tr"):
            if find(row, f"trPr/{kind}") is None:
                properties = properties_of(row)
                properties.insert(len(properties) - len(properties.findall(W + "trPrChange")), self._revision(kind))

    def comment(self, text: str) -> tuple[Element, list[Element]]:
        """Adds a comment. Gives what goes before the text that it is about, and what goes after."""
        package = self._package
        if not (part := package.linked(package.main, "comments")) or package.root(part) is None:
            package.remove_linked(package.main, "comments")
            part = package.add_part("word/comments.xml", _COMMENTS, f'<w:comments xmlns:w="{W[1:-1]}"/>'.encode())
            package.link(package.main, "comments", part)
        comments = package.amended(part)
        key = {W + "id": str(max((integer(each.get(W + "id")) for each in comments), default=-1) + 1)}
        initials = "".join(word[0] for word in self._author.split())
        comment = etree.SubElement(comments, W + "comment", key | self._signature | {W + "initials": initials})
        for line in text.splitlines():
            etree.SubElement(etree.SubElement(comment, W + "p"), W + "r").extend(text_nodes(line))
        reference = etree.Element(W + "r")
        etree.SubElement(reference, W + "commentReference", key)
        return etree.Element(W + "commentRangeStart", key), [etree.Element(W + "commentRangeEnd", key), reference]

    def finish(self) -> None:
        """Leaves the last paragraph of each story standing, as Word must, and gives each revision an id of its own."""
        stories = self._package.stories()
        for revision in [each for root in stories for each in root.iterfind(f".//{W}pPr/{W}rPr/*[@{W}id='']")]:
            paragraph = next(revision.iterancestors(W + "p"))
            rows = (find(row, f"trPr/{name_of(revision)}") for row in paragraph.iterancestors(W + "tr"))
            if _is_last(paragraph) and all(each is None for each in rows):
                self._spare_last(paragraph, revision)
        taken = (integer(each.get(W + "id")) for root in stories for each in root.iterfind(f".//*[@{W}id]"))
        free, seen = count(max(taken, default=0) + 1), {""}
        for each in (each for root in stories for each in root.iter(*_FORMAT_CHANGES, *(W + n for n in REVISIONS))):
            if each.get(W + "id", "") in seen:
                each.set(W + "id", str(next(free)))
            seen.add(each.get(W + "id"))

    def _spare_last(self, last: Element, revision: Element) -> None:
        """Marks the end of the paragraph before the ones that come or go, in place of the last one's."""
        kind, earlier = name_of(revision), neighbour(last, is_before=True)
        while earlier is not None and _is_marked(earlier, kind):
            earlier = neighbour(earlier, is_before=True)
        revision.getparent().remove(revision)
        if earlier is not None and earlier.tag == W + "p" and find(earlier, "pPr/sectPr") is None:
            add_to_mark(earlier, revision)

    def _revision(self, kind: str) -> Element:
        return etree.Element(W + kind, {W + "id": ""} | self._signature)


def _is_marked(block: Element, kind: str) -> bool:
    if block.tag == W + "tbl":
        return all(find(row, f"trPr/{kind}") is not None for row in block.iter(W + "tr"))
    return find(block, f"pPr/rPr/{kind}") is not None


def _is_last(block: Element) -> bool:
    if neighbour(block) is None and name_of(block.getparent()) == "sdtContent":
        return _is_last(block.getparent().getparent())
    return neighbour(block) is None


def is_revised(element: Element) -> bool:
    """Whether there is a tracked change around the element, or in it."""
    tags = [W + name for name in REVISIONS]
    return bool([*element.iterancestors(*tags), *element.iter(*tags)])


def drop_comments(package: Package) -> None:
    for kind in ("comments", "commentsExtended", "commentsIds", "commentsExtensible", "people"):
        package.remove_linked(package.main, kind)
    marks = [f"{W}comment{each}" for each in ("RangeStart", "RangeEnd", "Reference")]
    for part in package.story_parts():
        if next(package.root(part).iter(*marks), None) is not None:
            etree.strip_elements(package.amended(part), *marks)


def accept_all(package: Package) -> bool:
    """Accepts every tracked change, and gives whether there was one."""
    tags = [*(W + name for name in REVISIONS), *_FORMAT_CHANGES]
    revised = [part for part in package.story_parts() if next(package.root(part).iter(*tags), None) is not None]
    for root in map(package.amended, revised):
        # Rows go first, so that a paragraph can join the one beyond their table.
        for gone in sorted(root.iter(W + "del", W + "moveFrom"), key=lambda each: name_of(each.getparent()) != "trPr"):
            _accept_deletion(gone)
        etree.strip_elements(root, *_FORMAT_CHANGES, *_MOVE_RANGES)
        etree.strip_tags(root, W + "ins", W + "moveTo")
    return bool(revised)


def _accept_deletion(gone: Element) -> None:
    if (holder := gone.getparent()) is None:  # it went with its paragraph
        return
    holder.remove(gone)
    if name_of(holder) == "trPr":
        table = (row := holder.getparent()).getparent()
        table.remove(row)
        if table.tag == W + "tbl" and table.find(f".//{W}tr") is None:
            table.getparent().remove(table)
    elif name_of(holder) == "rPr" and name_of(holder.getparent()) == "pPr":
        paragraph = holder.getparent().getparent()
        etree.strip_elements(paragraph, W + "del", W + "moveFrom")
        content, following = [each for each in paragraph if each.tag != W + "pPr"], neighbour(paragraph)
        if following is not None and following.tag == W + "p":
            at = len(following.findall(W + "pPr"))
            following[at:at] = content
        if following is not None and paragraph.find(f".//{W}r") is None:
            paragraph.getparent().remove(paragraph)
