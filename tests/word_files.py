"""Builds small Word files from pieces of XML."""

import io
import zipfile

from lxml import etree

SCHEMAS = "http://schemas.openxmlformats.org"
LINKS = f"{SCHEMAS}/officeDocument/2006/relationships"
PACKAGE = f"{SCHEMAS}/package/2006"
DOCUMENT_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
NAMESPACES = {
    "w": f"{SCHEMAS}/wordprocessingml/2006/main",
    "r": LINKS,
    "m": f"{SCHEMAS}/officeDocument/2006/math",
    "mc": f"{SCHEMAS}/markup-compatibility/2006",
    "c": f"{SCHEMAS}/drawingml/2006/chart",
    "a": f"{SCHEMAS}/drawingml/2006/main",
    "w14": "http://schemas.microsoft.com/office/word/2010/wordml",
}
RAISED = '<w:vertAlign w:val="superscript"/>'


def word_file(body: str, is_strict: bool = False, **parts: str) -> bytes:
    """Each part's name is also the id and the kind of the link to it."""
    declared = " ".join(f'xmlns:{prefix}="{address}"' for prefix, address in NAMESPACES.items())
    links = "".join(f'<Relationship Id="{name}" Type="{LINKS}/{name}" Target="{name}.xml"/>' for name in parts)
    members = {f"word/{name}.xml": f"<w:{name} {declared}>{xml}</w:{name}>" for name, xml in parts.items()}
    members["word/document.xml"] = f"<w:document {declared}><w:body>{body}</w:body></w:document>"
    members["word/_rels/document.xml.rels"] = f'<Relationships xmlns="{PACKAGE}/relationships">{links}</Relationships>'
    members["_rels/.rels"] = (
        f'<Relationships xmlns="{PACKAGE}/relationships">'
        f'<Relationship Id="main" Type="{LINKS}/officeDocument" Target="word/document.xml"/></Relationships>'
    )
    members["[Content_Types].xml"] = (
        f'<Types xmlns="{PACKAGE}/content-types"><Default Extension="xml" ContentType="application/xml"/>'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Override PartName="/word/document.xml" ContentType="{DOCUMENT_TYPE}"/></Types>'
    )
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, xml in members.items():
            if is_strict:
                xml = xml.replace(NAMESPACES["w"], "http://purl.oclc.org/ooxml/wordprocessingml/main")
            archive.writestr(name, xml)
    return output.getvalue()


def r(text: str, properties: str = "") -> str:
    content = text if text.startswith("<") else f'<w:t xml:space="preserve">{text}</w:t>'
    return f"<w:r><w:rPr>{properties}</w:rPr>{content}</w:r>"


def p(*contents: str, properties: str = "") -> str:
    inside = "".join(each if each.startswith("<") else r(each) for each in contents)
    return f"<w:p><w:pPr>{properties}</w:pPr>{inside}</w:p>"


def item(text: str, depth: int = 0, list_id: int = 1) -> str:
    return p(text, properties=f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{list_id}"/></w:numPr>')


def scheme(*levels: tuple[str, str], start: int = 1) -> str:
    """List 1, from each level's format and pattern."""
    xml = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="{1 if depth else start}"/><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="{pattern}"/></w:lvl>'
        for depth, (form, pattern) in enumerate(levels)
    )
    return (
        f'<w:abstractNum w:abstractNumId="0">{xml}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    )


def cell(content: str, properties: str = "") -> str:
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{content if content.startswith('<') else p(content)}</w:tc>"


def table(*rows: list[str]) -> str:
    cells = ("".join(each if each.startswith("<w:tc>") else cell(each) for each in row) for row in rows)
    return "<w:tbl>" + "".join(f"<w:tr>{each}</w:tr>" for each in cells) + "</w:tbl>"


def field(code: str, result: str, settings: str = "") -> str:
    begin = r(f'<w:fldChar w:fldCharType="begin">{settings}</w:fldChar>')
    separate, end = (r(f'<w:fldChar w:fldCharType="{step}"/>') for step in ("separate", "end"))
    return begin + r(f"<w:instrText> {code} </w:instrText>") + separate + r(result) + end


def text_box(text: str) -> str:
    box = f"<w:txbxContent>{p(text)}</w:txbxContent>"
    return r(
        f"<mc:AlternateContent><mc:Choice><w:drawing>{box}</w:drawing></mc:Choice>"
        f"<mc:Fallback><w:pict>{box}</w:pict></mc:Fallback></mc:AlternateContent>"
    )


EMPTY_BOXES = [
    r('<w:sym w:font="Wingdings 2" w:char="00A3"/>'),
    r("¨", '<w:rFonts w:ascii="Wingdings"/>'),
    r("\uf0a8"),
    field("FORMCHECKBOX", "", '<w:ffData><w:checkBox><w:default w:val="0"/></w:checkBox></w:ffData>'),
    f"<w:sdt><w:sdtPr><w14:checkbox/></w:sdtPr><w:sdtContent>{r('☐')}</w:sdtContent></w:sdt>",
]
NOTE_MARK = r('<w:footnoteReference w:id="5"/>', RAISED)
NOTE = f'<w:footnote w:id="5">{p(" Before tax.")}</w:footnote>'
HEADED = '<w:sectPr><w:headerReference r:id="header"/><w:headerReference r:id="first"/></w:sectPr>'


def resolved(data: bytes, accept: bool, part: str = "word/document.xml") -> list[str]:
    """The paragraphs once every tracked change is accepted, or rejected. It shares no code with Longrein."""
    root, w = etree.fromstring(zipfile.ZipFile(io.BytesIO(data)).read(part)), {"w": NAMESPACES["w"]}
    gone, paragraphs, carried = "w:del" if accept else "w:ins", [], ""
    for paragraph in root.xpath(f"//w:p[not(ancestor::w:tr[w:trPr/{gone}])]", namespaces=w):
        nodes = paragraph.xpath(
            f".//w:r[not(ancestor::{gone})]/*[self::w:t or self::w:delText or self::w:tab]", namespaces=w
        )
        carried += "".join(node.text or "\t" for node in nodes)
        if paragraph.xpath(f"w:pPr/w:rPr/{gone}", namespaces=w):
            assert paragraph.xpath("following-sibling::w:p|following-sibling::w:tbl|ancestor::w:sdt", namespaces=w), (
                "Word cannot remove a story's last mark"
            )
        else:
            paragraphs.append(carried)
            carried = ""
    assert not root.xpath("//w:del//w:t | //w:delText[not(ancestor::w:del)] | //w:r/w:r | //w:ins/w:ins", namespaces=w)
    ids = root.xpath("//w:ins/@w:id | //w:del/@w:id", namespaces=w)
    assert len(set(map(int, ids))) == len(ids)
    return paragraphs
