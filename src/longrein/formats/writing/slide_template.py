"""The layouts of a presentation that the writer uses, and the room that they leave."""

from typing import Any, NamedTuple

from longrein.core.errors import ToolError
from longrein.formats.package import EMUS, OfficePackage
from longrein.formats.writing.office import opened_by
from longrein.formats.writing.pagination import Frame

_TITLES, _BODIES, FOOTERS = ("title", "ctrTitle"), ("body", "obj", "subTitle"), ("dt", "ftr", "sldNum")
_DECK = "application/vnd.openxmlformats-officedocument.presentationml.presentation.main+xml"
_INSET = 7.2  # of a placeholder's text, in points


class Layouts(NamedTuple):
    cover: Any
    content: Any
    title_only: Any


def emptied_deck(template: bytes) -> Any:
    """The user's presentation without its slides."""
    from pptx import Presentation

    package = OfficePackage(template, "it is damaged, locked with a password, or no PowerPoint file")
    main = package.linked("", "officeDocument")
    if not main.endswith("presentation.xml"):
        raise ToolError("it is no PowerPoint file")
    root = package.amended(main)
    for each in [
        *root.iterfind("{*}sldIdLst/*"),
        *root.iterfind("{*}custShowLst"),
        *root.iterfind("{*}extLst/*/{*}sectionLst/.."),
    ]:
        each.getparent().remove(each)
    for kind in ("slide", "vbaProject", "commentAuthors", "viewProps"):
        package.remove_linked(main, kind)
    package.set_main_type(_DECK)
    return opened_by(Presentation, package)


def kind_of(placeholder: Any) -> str:
    return str(placeholder.element.ph.get("type", "obj"))


def title_of(holder: Any) -> Any:
    """The title's placeholder on a layout or a slide, or None."""
    return next((each for each in holder.placeholders if kind_of(each) in _TITLES), None)


def body_of(holder: Any) -> Any:
    """The largest placeholder for text, or None."""
    bodies = (each for each in holder.placeholders if kind_of(each) in _BODIES and each.width)
    return max(bodies, key=lambda each: each.width * each.height, default=None)


def layouts_of(deck: Any) -> Layouts:
    titled = [
        layout for master in deck.slide_masters for layout in master.slide_layouts if title_of(layout) is not None
    ]

    def kinds(layout: Any) -> list[str]:
        return [kind for kind in map(kind_of, layout.placeholders) if kind not in FOOTERS]

    def fitness(layout: Any) -> tuple[bool, bool, int]:
        body = body_of(layout)
        return layout.element.get("type") == "obj", body.height > 2 * title_of(layout).height, -len(kinds(layout))

    if not (contents := [each for each in titled if body_of(each) is not None]):
        raise ToolError("it has no layout with a title and a place for text. Add one in PowerPoint's Slide Master")
    content = max(contents, key=fitness)
    cover = next((each for each in contents if {"ctrTitle", "subTitle"} & {*kinds(each)}), contents[0])
    bare = (each for each in titled if len(kinds(each)) == 1 and title_of(each).top == title_of(content).top)
    return Layouts(cover, content, next(bare, content))


def frame_of(layout: Any) -> Frame:
    body = body_of(layout)
    left, top, width, height = (each / EMUS for each in (body.left, body.top, body.width, body.height))
    size = min(text_size(layout, body), 22, round(width / 36))
    return Frame(left + _INSET, top + _INSET / 2, width - 2 * _INSET, height - _INSET, size)


def text_size(layout: Any, placeholder: Any) -> int:
    """In points, as the layout or else its master has it."""
    style = "titleStyle" if kind_of(placeholder) in _TITLES else "bodyStyle"
    own = placeholder.element.find(".//{*}lvl1pPr/{*}defRPr[@sz]")
    found = layout.slide_master.element.find(f".//{{*}}{style}/{{*}}lvl1pPr/{{*}}defRPr[@sz]") if own is None else own
    return 18 if found is None else int(found.get("sz")) // 100
