"""Makes the user's own Word file ready to take a new report: its look stays, and its old text goes."""

from collections import Counter
from copy import deepcopy
from typing import Any

from longrein.formats.package import Element, R, W, find, name_of, value
from longrein.formats.word.filling import fit_to_send
from longrein.formats.word.package import Package, within
from longrein.formats.word.styles import Styles
from longrein.formats.writing.office import opened_by
from longrein.formats.writing.word_styles import Canvas, element, style_xml

CONTENT = "{{content}}"
_WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml"
_OF_THE_LOOK = ("styles", "numbering", "settings", "webSettings", "fontTable", "theme", "footnotes", "endnotes")
_OF_LETTERS = ("rFonts", "b", "color", "sz", "szCs")
_OF_PARAGRAPHS = ("pBdr", "shd", "spacing", "ind", "jc")
_OWN_ALWAYS = ("List Paragraph", "Table Text", "Table Grid")  # they must match the body, or mark the first row
_HEADINGS = range(1, 7)


def canvas_from(template: bytes) -> Canvas:
    """Text goes where a paragraph says {{content}}. With no such paragraph, it replaces the whole body."""
    import docx

    package = Package(fit_to_send(template))
    body, styles = find(package.amended(package.main), "body"), Styles(package)
    samples = _samples(body, styles)
    table_style = next((value(each, "tblPr/tblStyle") for each in body.iter(W + "tbl")), "")
    place = next((each for each in body if _text(each).replace(" ", "").lower() == CONTENT), None)
    if place is None:
        _empty(body)
    _drop_unused(package)
    at = len(body) - len(body.findall(W + "sectPr")) if place is None else body.index(place)
    document = opened_by(docx.Document, package)
    own = document.element.body
    ending = [each for each in own[at:] if each.tag != W + "sectPr"]
    for each in ending:
        own.remove(each)
    if place is not None:
        samples[0] = ending.pop(0)
    ids = _style_ids(document.styles.element, samples)
    return Canvas(document, ids | ({"Table Grid": table_style} if table_style else {}), ending)


def _text(block: Element) -> str:
    return "".join(each.text or "" for each in block.iter(W + "t"))


def _samples(body: Element, styles: Styles) -> dict[int, Element]:
    """A paragraph for each level of heading; and, as level 0, the longest in the style that holds most text."""
    found, sizes = dict[int, Element](), Counter[str]()
    paragraphs = [each for each in within(body, "p", "tbl") if each.tag == W + "p" and _text(each).strip()]
    for paragraph in paragraphs:
        if level := styles.heading_level(paragraph):
            found.setdefault(level, paragraph)
        elif find(paragraph, "pPr/numPr") is None and value(paragraph, "pPr/jc") not in ("center", "right"):
            sizes[value(paragraph, "pPr/pStyle")] += len(_text(paragraph))
    for style, _ in sizes.most_common(1):
        alike = (each for each in paragraphs if value(each, "pPr/pStyle") == style and not styles.heading_level(each))
        found[0] = max(alike, key=lambda each: len(_text(each)))
    return found


def _empty(body: Element) -> None:
    *earlier, last = list(body.iter(W + "sectPr")) or [None]
    for reference in (
        each for section in reversed(earlier) for each in section if name_of(each).endswith("erReference")
    ):
        if last.find(f"{reference.tag}[@{W}type='{reference.get(W + 'type')}']") is None:  # it is inherited
            last.insert(0, deepcopy(reference))
    body[:] = [] if last is None else [last]


def _drop_unused(package: Package) -> None:
    """Takes out the pictures, charts and notes of text that has gone, and sees that lists can be added."""
    root = package.root(package.main)
    used = {key for each in root.iter() for name, key in each.attrib.items() if name.startswith(R)}
    for key, (kind, _) in list(package.links(package.main).items()):
        if key not in used and kind not in _OF_THE_LOOK:
            package.unlink(package.main, key)
    for kind in ("footnote", "endnote"):
        cited = {each.get(W + "id") for each in root.iter(f"{W}{kind}Reference")}
        for note in package.children(f"{kind}s", kind):
            if note.get(W + "type", "normal") == "normal" and note.get(W + "id") not in cited:
                package.amended(package.linked(package.main, f"{kind}s")).remove(note)
    if not package.linked(package.main, "numbering"):
        empty = f'<w:numbering xmlns:w="{W[1:-1]}"/>'.encode()
        package.link(
            package.main, "numbering", package.add_part("word/numbering{}.xml", f"{_WORD}.numbering+xml", empty)
        )


def _style_ids(styles: Any, samples: dict[int, Element]) -> dict[str, str]:
    """The id for each of the writer's styles. Those that the template lacks are added, in the font of its body."""
    ids = {value(each, "name").lower(): each.get(W + "styleId") for each in styles.iterchildren(W + "style")}
    normal = ids.get("normal", "Normal")

    def added(style: Element, base: str) -> str:
        taken = {*ids.values(), *ids}
        while value(style, "name").lower() in taken or style.get(W + "styleId") in taken:
            find(style, "name").set(W + "val", f"{value(style, 'name')} 2")
            style.set(W + "styleId", f"{style.get(W + 'styleId')}2")
        for each in style.iterchildren(W + "basedOn"):
            each.set(W + "val", base)
        styles.append(style)
        return str(style.get(W + "styleId"))

    def like(sample: Element, name: str) -> str:
        """The sample's style; or a new one, if the sample was formatted by hand."""
        base = value(sample, "pPr/pStyle", normal)
        longest = max(sample.iter(W + "r"), key=lambda run: len(_text(run)))
        style = element(
            f'<w:style w:type="paragraph" w:styleId="{name.replace(" ", "")}">'
            f'<w:name w:val="{name}"/><w:basedOn/><w:qFormat/><w:pPr/><w:rPr/></w:style>'
        )
        for holder, part, names in ((sample, "pPr", (*_OF_PARAGRAPHS, "outlineLvl")), (longest, "rPr", _OF_LETTERS)):
            find(style, part).extend(
                deepcopy(each) for each in holder.iterfind(f"{W}{part}/*") if name_of(each) in names
            )
        return added(style, base) if len(style[-1]) + len(style[-2]) else base

    found = {"Normal": like(samples[0], "Report Text") if 0 in samples else normal}
    found |= {f"heading {n}": like(samples[n], f"Report Heading {n}") for n in _HEADINGS if n in samples}
    for style in (element(xml) for xml in style_xml()[1:]):
        if (name := value(style, "name")) in found:
            continue
        if name.lower() in ids and name not in _OWN_ALWAYS:
            found[name] = ids[name.lower()]
            continue
        for each in style.findall(f"{W}rPr/*") if name.startswith("heading") else ():
            if name_of(each) in ("rFonts", "color"):
                each.getparent().remove(each)
        found[name] = added(style, found["Normal"])
    return found
