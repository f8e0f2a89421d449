"""An empty A4 Word document with the styles that the writer uses."""

from typing import Any, NamedTuple

from longrein.formats.writing.office import ACCENT, CHINESE_FONT, CODE_FONT, DARK, GREY, LATIN_FONT, PALE, restyle_theme

_NO_INDENT = '<w:ind w:firstLineChars="0" w:firstLine="0"/>'


class Canvas(NamedTuple):
    document: Any  # python-docx's
    styles: dict[str, str]  # the id that stands for each of the names in `style_xml`
    ending: list[Any]  # what is to follow the new text


def element(xml: str) -> Any:
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    return parse_xml(f"<w:body {nsdecls('w')}>{xml}</w:body>")[0]


def blank_canvas() -> Canvas:
    import docx
    from docx.shared import Mm, Pt

    document = docx.Document()
    section = document.sections[0]
    section.page_width, section.page_height = Mm(210), Mm(297)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Pt(72)
    styles = document.styles.element
    styles[:] = [element(xml) for xml in style_xml()]
    document.part.numbering_part.element[:] = []
    # Without this, Word opens the file in compatibility mode.
    document.settings.element[:] = [
        element('<w:characterSpacingControl w:val="compressPunctuation"/>'),
        element(
            '<w:compat><w:compatSetting w:name="compatibilityMode" w:uri="http://schemas.microsoft.com/office/word" '
            'w:val="15"/></w:compat>'
        ),
        element('<w:themeFontLang w:val="en-US" w:eastAsia="zh-CN"/>'),
    ]
    restyle_theme(document.part)
    footer: Any = section.footer.paragraphs[0]
    footer._p.append(element('<w:fldSimple w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))
    return Canvas(document, {each.name_val: each.styleId for each in styles[1:]}, [])


def _fonts(latin: str) -> str:
    return f'<w:rFonts w:ascii="{latin}" w:hAnsi="{latin}" w:eastAsia="{CHINESE_FONT}" w:cs="{latin}"/>'


def _look(colour: str, points: float) -> str:
    return f'<w:color w:val="{colour}"/><w:sz w:val="{points * 2:.0f}"/>'


def _style(kind: str, name: str, body: str) -> str:
    return (
        f'<w:style w:type="{kind}" w:styleId="{name.title().replace(" ", "")}"><w:name w:val="{name}"/>{body}</w:style>'
    )


def _paragraph(name: str, layout: str, letters: str = "") -> str:
    body = f'<w:basedOn w:val="Normal"/><w:qFormat/><w:pPr>{layout}</w:pPr><w:rPr>{letters}</w:rPr>'
    return _style("paragraph", name, body)


def style_xml() -> list[str]:
    letters = f'{_fonts(LATIN_FONT)}<w:sz w:val="22"/><w:lang w:val="en-US" w:eastAsia="zh-CN"/>'
    shade = f'<w:shd w:val="clear" w:color="auto" w:fill="{PALE}"/>'
    sides = ("top", "left", "bottom", "right", "insideH", "insideV")
    borders = "".join(f'<w:{side} w:val="single" w:sz="4" w:color="BFC7D5"/>' for side in sides)
    headings = [
        _paragraph(
            f"heading {level}",
            f'<w:keepNext/><w:keepLines/><w:spacing w:before="280" w:after="120"/>{_NO_INDENT}'
            f'<w:outlineLvl w:val="{level - 1}"/>',
            f"{_fonts(LATIN_FONT)}<w:b/>{_look(DARK, points)}",
        )
        for level, points in enumerate((20, 15, 13, 12, 11, 11), 1)
    ]
    return [
        f"<w:docDefaults><w:rPrDefault><w:rPr>{letters}</w:rPr></w:rPrDefault><w:pPrDefault><w:pPr>"
        '<w:spacing w:after="140" w:line="264" w:lineRule="auto"/></w:pPr></w:pPrDefault></w:docDefaults>',
        '<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/><w:qFormat/>'
        f"<w:pPr><w:widowControl/></w:pPr><w:rPr>{letters}</w:rPr></w:style>",
        *headings,
        _paragraph("List Paragraph", f'<w:spacing w:after="70"/>{_NO_INDENT}'),
        _paragraph(
            "Table Text",
            f'<w:spacing w:before="50" w:after="50" w:line="264" w:lineRule="auto"/>{_NO_INDENT}',
            '<w:sz w:val="20"/>',
        ),
        _paragraph(
            "Figure",
            f'<w:spacing w:before="120" w:after="60" w:line="240" w:lineRule="auto"/>{_NO_INDENT}'
            '<w:jc w:val="center"/>',
        ),
        _paragraph("caption", f'{_NO_INDENT}<w:jc w:val="center"/>', _look(GREY, 9)),
        _paragraph("footer", '<w:jc w:val="center"/>', _look(GREY, 9)),
        _paragraph(
            "Code",
            f'{shade}<w:spacing w:line="240" w:lineRule="auto"/>{_NO_INDENT}',
            _fonts(CODE_FONT) + _look(DARK, 9.5),
        ),
        _paragraph("Rule", '<w:pBdr><w:bottom w:val="single" w:sz="6" w:color="BFC7D5"/></w:pBdr>'),
        _paragraph(
            "Quote",
            f'<w:pBdr><w:left w:val="single" w:sz="18" w:space="8" w:color="{ACCENT}"/></w:pBdr><w:ind w:left="300"/>',
            _look(GREY, 11),
        ),
        _style("character", "Hyperlink", f'<w:rPr><w:color w:val="{ACCENT}"/><w:u w:val="single"/></w:rPr>'),
        _style("character", "Inline Code", f'<w:rPr>{_fonts(CODE_FONT)}<w:sz w:val="20"/>{shade}</w:rPr>'),
        _style(
            "table",
            "Table Grid",
            f'<w:tblPr><w:tblBorders>{borders}</w:tblBorders><w:tblCellMar><w:left w:w="100" w:type="dxa"/>'
            '<w:right w:w="100" w:type="dxa"/></w:tblCellMar></w:tblPr>'
            f'<w:tblStylePr w:type="firstRow"><w:rPr><w:b/></w:rPr><w:tcPr>{shade}</w:tcPr></w:tblStylePr>',
        ),
    ]
