"""Writes small PDF files from their pages' instructions."""

from pathlib import Path

from longrein.formats.document import Document

LATIN = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
PICTURE = "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID ee> EI Q "


def song(encoding: str) -> str:
    ordering = "Identity" if encoding == "Identity-H" else "GB1"
    name = "Unknown" if encoding == "Identity-H" else "STSong-Light"
    return (
        f"<</Type/Font/Subtype/Type0/BaseFont/{name}/Encoding/{encoding}/DescendantFonts[<</Type/Font"
        f"/Subtype/CIDFontType0/BaseFont/{name}/CIDSystemInfo<</Registry(Adobe)/Ordering({ordering})/Supplement 2>>"
        f"/FontDescriptor<</Type/FontDescriptor/FontName/{name}/Flags 4>>/W[1 95 500]>>]>>"
    )


def at(x: float, y: float, text: str, size: float = 10) -> str:
    shown = f"/L {size} Tf ({text})" if text.isascii() else f"/C {size} Tf <{text.encode('utf-16-be').hex()}>"
    return f"BT {x} {y} Td {shown} Tj ET\n"


def stack(x: float, y: float, *lines: str) -> str:
    return "".join(at(x, y - 13 * index, line) for index, line in enumerate(lines))


def grid(xs: list[int], y: float, *rows: str) -> str:
    cells = [
        (x, y - 18 * index, cell) for index, row in enumerate(rows) for x, cell in zip(xs, row.split("|"), strict=True)
    ]
    return "".join(at(*cell) for cell in cells if cell[2])


def line(x0: float, y0: float, x1: float, y1: float) -> str:
    return f"{x0} {y0} m {x1} {y1} l S\n"


def write(
    folder: Path,
    *pages: str,
    notes: tuple[str, ...] = (),
    turn: int = 0,
    size=(595, 842),
    cmap: str = "UniGB-UCS2-H",
    trailer: str = "",
) -> Path:
    marks = " ".join(f"{3 + index} 0 R" for index in range(len(notes)))
    first = 3 + len(notes)
    kids = " ".join(f"{first + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[{marks}]/DA(/Helv 10 Tf 0 g)>>>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]/MediaBox[0 0 {size[0]} {size[1]}]/Rotate {turn}>>",
        *(f"<</Type/Annot/F 4{note}>>" for note in notes),
    ]
    for content in pages:
        fonts = f"/Resources<</Font<</L{LATIN}/C{song(cmap)}>>/ExtGState<</Half<</ca 0.3>>/None<</ca 0>>>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{fonts}/Annots[{marks}]/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(content)}>>stream\n{content}\nendstream")
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    path = folder / "made.pdf"
    path.write_text(f"%PDF-1.7\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF")
    return path


def texts(document: Document) -> list[str]:
    return [block.text for block in document.blocks]
