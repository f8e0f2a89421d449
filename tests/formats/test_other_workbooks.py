"""Errors and leading zeros in .xls, .ods and .xlsb files."""

import io
import struct
import zipfile

import pytest
import xlwt

from longrein.formats.sheets.other_formats import shown_cells

ODS = """<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0">
<office:body><office:spreadsheet><table:table table:name="s">{}</table:table></office:spreadsheet></office:body>
</office:document-content>"""


def zipped(parts):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return output.getvalue()


def xls():
    book, output = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("s")
    for row, cells in enumerate([("code", "fee"), (7, 5), (12, None)]):
        sheet.write(row, 0, cells[0], xlwt.easyxf(num_format_str="000"))
        sheet.write(row, 1, cells[1]) if cells[1] else sheet.row(row).set_cell_error(1, "#REF!")
    book.save(output)
    return output.getvalue()


def ods():
    def cell(shown, value=None):
        kind = f'"float" office:value="{value}"' if value else '"string"'
        kind += ' office:string-value="" table:formula="of:=#REF!"' if shown[0] == "#" else ""
        return f"<table:table-cell office:value-type={kind}><text:p>{shown}</text:p></table:table-cell>"

    rows = [cell("code") + cell("fee"), cell("007", 7) + cell("5", 5), cell("012", 12) + cell("#REF!")]
    content = ODS.format("".join(f"<table:table-row>{row}</table:table-row>" for row in rows))
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "content.xml": content, "META-INF/manifest.xml": "<manifest/>"})


@pytest.mark.parametrize("make", [xls, ods])
def test_an_error_is_named_and_a_code_keeps_its_zeros(use, workspace, make):
    (workspace / f"t.{make.__name__}").write_bytes(make())
    result = use("sql_query", sql="FROM t")
    assert result["rows"] == [["007", 5], ["012", None]]
    assert "errors, which no sum includes: B3" in result["notes"][0]


def test_the_same_in_the_records_of_an_xlsb_file():
    def record(kind, body=b""):
        return bytes([kind] if kind < 128 else [kind % 128 + 128, kind // 128]) + bytes([len(body)]) + body

    def text(words):
        return struct.pack("<I", len(words)) + words.encode("utf-16-le")

    styles = record(44, b"\xa4\0" + text("000")) + record(617) + record(47, bytes(4)) + record(47, b"\0\0\xa4\0")
    cells = record(5, struct.pack("<IId", 0, 1, 7)) + record(3, struct.pack("<IIB", 1, 0, 23))
    parts = {
        "xl/workbook.bin": record(156, bytes(8) + text("r1") + text("表")),
        "xl/_rels/workbook.bin.rels": '<all><link Id="r1" Target="one.bin"/></all>',
        "xl/styles.bin": styles,
        "xl/one.bin": record(0, struct.pack("<I", 2)) + cells,
    }
    shown = shown_cells(zipped(parts))["表"]
    assert (shown.formats, shown.errors) == ({(2, 0): "000"}, {(2, 1): "#REF!"})
