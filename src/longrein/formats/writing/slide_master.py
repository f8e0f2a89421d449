"""An empty 16:9 presentation with the three layouts that the writer uses."""

from typing import Any

from longrein.formats.package import EMUS
from longrein.formats.writing.office import restyle_theme
from longrein.formats.writing.pagination import INDENT, SPACING, Frame

COVER, CONTENT, TITLE_ONLY = "Title Slide", "Title and Content", "Title Only"
TITLE_SIZE, TITLE_HEIGHT, COVER_SIZE, COVER_HEIGHT = 30, 72, 44, 170
WIDTH, HEIGHT = 960, 540
LEFT, TOP, BODY_WIDTH, BODY_HEIGHT = 56, 116, 848, 384
FRAME = Frame(LEFT, TOP, BODY_WIDTH, BODY_HEIGHT, 22)
_FONTS = '<a:latin typeface="+mn-lt"/><a:ea typeface="+mn-ea"/>'


def element(xml: str) -> Any:
    from pptx.oxml import parse_xml
    from pptx.oxml.ns import nsdecls

    return parse_xml(f"<a:p {nsdecls('a', 'p')}>{xml}</a:p>")[0]


def box(*points: float) -> list[int]:
    """A box, with its lengths in the unit of Office files."""
    return [round(length * EMUS) for length in points]


def move(shape: Any, *points: float) -> None:
    shape.left, shape.top, shape.width, shape.height = box(*points)


def fill(colour: str) -> str:
    return f'<a:solidFill><a:schemeClr val="{colour}"/></a:solidFill>'


def blank_deck() -> Any:
    from pptx import Presentation

    deck: Any = Presentation()
    deck.slide_width, deck.slide_height = box(WIDTH, HEIGHT)
    deck.element.sldSz.attrib.pop("type", None)
    for layout in list(deck.slide_layouts):
        if layout.name not in (COVER, CONTENT, TITLE_ONLY):
            deck.slide_layouts.remove(layout)
    master = deck.slide_master
    restyle_theme(master.part)
    title, body, *footers = master.placeholders
    move(title, LEFT, 28, BODY_WIDTH, TITLE_HEIGHT)
    move(body, LEFT, TOP, BODY_WIDTH, BODY_HEIGHT)
    for index, footer in enumerate(footers):
        move(footer, LEFT + index * BODY_WIDTH / 3, HEIGHT - 34, BODY_WIDTH / 3, 24)
    for shape in (title, body):
        frame = shape.text_frame
        frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
    master.element.find(".//{*}titleStyle")[:] = [_level(1, TITLE_SIZE, "tx2", is_bold=True)]
    master.element.find(".//{*}bodyStyle")[:] = [_bullet_level(level) for level in range(1, 10)]
    _add_bar(master, LEFT, 100, 64, 3)

    cover = deck.slide_layouts.get_by_name(COVER)
    cover.element.set("showMasterSp", "0")
    cover.element.cSld.insert(0, element(f"<p:bg><p:bgPr>{fill('tx2')}<a:effectLst/></p:bgPr></p:bg>"))
    title, subtitle, *_ = cover.placeholders
    move(title, LEFT, 110, BODY_WIDTH, COVER_HEIGHT)
    move(subtitle, LEFT, 310, BODY_WIDTH, 180)
    title.element.find(".//{*}bodyPr").set("anchor", "b")
    title.element.find(".//{*}lstStyle")[:] = [_level(1, COVER_SIZE, "bg1", is_bold=True)]
    subtitle.element.find(".//{*}lstStyle")[:] = [_level(1, 22, "bg1")]
    return deck


def _letters(size: int, colour: str, is_bold: bool = False) -> str:
    return f'<a:defRPr sz="{size * 100}" b="{is_bold:d}">{fill(colour)}{_FONTS}</a:defRPr>'


def _level(level: int, size: int, colour: str, is_bold: bool = False) -> Any:
    letters = _letters(size, colour, is_bold)
    return element(f'<a:lvl{level}pPr marL="0" indent="0" algn="l"><a:buNone/>{letters}</a:lvl{level}pPr>')


def _bullet_level(level: int) -> Any:
    margin, indent = box(INDENT * level, -INDENT)
    return element(
        f'<a:lvl{level}pPr marL="{margin}" indent="{indent}" algn="l">'
        f'<a:spcAft><a:spcPts val="{SPACING * 100}"/></a:spcAft><a:buChar char="{"–•"[level % 2]}"/>'
        f"{_letters(22 if level == 1 else 18, 'tx1')}</a:lvl{level}pPr>"
    )


def _add_bar(master: Any, *points: float) -> None:
    left, top, width, height = box(*points)
    bar = element(
        '<p:sp><p:nvSpPr><p:cNvPr id="100" name="Bar"/><p:cNvSpPr/><p:nvPr userDrawn="1"/></p:nvSpPr><p:spPr>'
        f'<a:xfrm><a:off x="{left}" y="{top}"/><a:ext cx="{width}" cy="{height}"/></a:xfrm>'
        f'<a:prstGeom prst="rect"><a:avLst/></a:prstGeom>{fill("accent1")}<a:ln><a:noFill/></a:ln></p:spPr></p:sp>'
    )
    master.shapes[-1].element.addnext(bar)
