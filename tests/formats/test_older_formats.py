"""Older and Chinese formats, and archives. LibreOffice saved the fixtures from a page and a deck of our own."""

import gzip
import io
import re
import struct
import zipfile
from pathlib import Path

import pytest

from longrein import ToolError
from longrein.formats import archive
from longrein.formats.reading import read

FIXTURES = Path(__file__).parents[1] / "fixtures/older"


def saved(ending):
    return gzip.decompress((FIXTURES / f"lease.{ending}.gz").read_bytes())


def zipped(files, encoding="utf-8"):
    """A name in another encoding takes the place of a stand-in, since zipfile writes only UTF-8."""
    names = {
        name: name if encoding == "utf-8" else f"{n:@<{len(name.encode(encoding))}}" for n, name in enumerate(files)
    }
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in files.items():
            file.writestr(names[name], content)
    data = output.getvalue()
    for name, stand_in in names.items():
        data = data.replace(stand_in.encode(), name.encode(encoding))
    return data


def compound(tree):
    """An OLE file of folders and streams. Each stream is padded with zeros, so that none needs a small sector."""
    entries, sectors, chains = [], [], []

    def store(data):
        first, count = len(sectors), -(-len(data) // 512)
        sectors.extend(data[at : at + 512].ljust(512, b"\0") for at in range(0, len(data), 512))
        chains.extend([*range(first + 1, first + count), -2])
        return first

    def enter(name, content, kind):
        entries.append(entry := [name, kind, -1, -1, -2, 0])
        at = len(entries) - 1
        if isinstance(content, bytes):
            entry[4:] = store(content.ljust(4096, b"\0")), max(len(content), 4096)
        for child, inner in content.items() if isinstance(content, dict) else ():
            number = enter(child, inner, 2 if isinstance(inner, bytes) else 1)
            entries[number][2], entry[3] = entry[3], number
        return at

    enter("Root Entry", tree, 5)
    rows = (
        struct.pack("<64sHBBiii36xiQ", name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, -1, *rest)
        for name, kind, *rest in entries
    )
    directory = store(b"".join(rows))
    tables = list(range(len(sectors), len(sectors) + len(sectors) // 127 + 1))
    chains += [-3] * len(tables)
    head = struct.pack(
        "<8s16x5H10x8i",
        bytes.fromhex("d0cf11e0a1b11ae1"),
        62,
        3,
        0xFFFE,
        9,
        6,
        len(tables),
        directory,
        0,
        4096,
        -2,
        0,
        -2,
        0,
    )
    head += struct.pack(f"<{len(tables)}i", *tables)
    return b"".join(
        [head.ljust(512, b"\xff"), *sectors, struct.pack(f"<{len(chains)}i", *chains).ljust(512 * len(tables), b"\xff")]
    )


@pytest.fixture
def document(tmp_path):
    def of(name, content):
        (tmp_path / name).write_bytes(content)
        return read(tmp_path / name)

    return of


@pytest.mark.parametrize(
    ("ending", "content"),
    [("doc", "doc"), ("wps", "doc"), ("rtf", "rtf"), ("doc", "rtf"), ("docx", "doc"), ("odt", "odt")],
)
def test_a_text_keeps_its_headings_strikes_and_merged_labels(document, ending, content):
    blocks = document(f"a.{ending}", saved(content)).blocks
    assert (blocks[0].text, blocks[0].level) == ("租赁合同", 1)
    assert "押金为~~六千~~五千元。" in [block.text for block in blocks]
    assert [block.cells for block in blocks if block.cells] == [
        ("楼层", "项目", "金额"),
        ("一楼", "租金", "1200"),
        ("一楼", "水费", "80"),
    ]


@pytest.mark.parametrize("ending", ["doc", "rtf", "odt"])
def test_deleted_and_hidden_text_is_not_run_into_the_rest_and_comments_and_headers_are_read(document, ending):
    text = "\n".join(line for line, _ in document(f"a.{ending}", saved(ending)).lines())
    assert re.search("第[一1]条 租期为(~~一年~~)?两年。", text)
    assert "按月付款~~底价九百~~。" in text
    assert re.search(r"(?i)\[comment[^改]*改为按季", text)
    assert re.search(r"\[Header.*\n合同编号 ZL-7", text)


@pytest.mark.parametrize(("ending", "content"), [("ppt", "ppt"), ("dps", "ppt"), ("odp", "odp")])
def test_slides_are_read_with_their_notes(document, ending, content):
    blocks = document(f"a.{ending}", saved(content)).blocks
    assert "押金五千元" in " ".join(block.text for block in blocks if not block.place)
    assert [block.text for block in blocks if block.place == "notes"] == ["先讲押金"]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_chinese_that_a_program_wrote_straight_into_an_rtf_file_is_read(document, encoding):
    assert (
        document("a.rtf", r"{\rtf1\ansi\ansicpg936 押金 5 千元\par}".encode(encoding)).blocks[0].text == "押金 5 千元"
    )


def test_a_book_is_read(document):
    container = (
        '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles><rootfile full-path="a.opf"/>'
    )
    package = '<package xmlns="http://www.idpf.org/2007/opf"><manifest><item id="a" href="a.xhtml" media-type='
    package += '"application/xhtml+xml"/></manifest><spine><itemref idref="a"/></spine></package>'
    page = '<html xmlns="http://www.w3.org/1999/xhtml"><body><ol start="3"><li>押金</li></ol></body></html>'
    parts = {"mimetype": "application/epub+zip", "META-INF/container.xml": f"{container}</rootfiles></container>"}
    assert [each.text for each in document("a.epub", zipped(parts | {"a.opf": package, "a.xhtml": page})).blocks] == [
        "3. 押金"
    ]


@pytest.mark.parametrize("name", ["t.doc", "t.rtf"])
def test_a_table_in_an_older_file_can_be_queried(use, workspace, name):
    (workspace / name).write_bytes(saved(name[2:]))
    assert use("sql_query", sql="SELECT sum(金额) FROM t")["rows"] == [[1280]]


@pytest.mark.parametrize("ending", ["doc", "ppt", "odt", "msg", "ofd", "zip"])
def test_damage_is_named(document, ending):
    with pytest.raises(ToolError, match="damaged"):
        document(f"a.{ending}", saved("odt" if ending in ("odt", "ofd", "zip") else "doc")[:700])


def test_an_outlook_message_is_read_with_its_attachments_and_the_message_that_it_forwards(document):
    def texts(**values):
        streams = {f"__substg1.0_{key[1:]}001F": value.encode("utf-16-le") for key, value in values.items()}
        return streams | {"__properties_version1.0": b"\0"}

    message = texts(_0037="续租", _0C1A="王芳", _0C1F="wang@example.com") | {
        "__substg1.0_1000001E": "押金不变，明年起每月租金上调两百元。".encode("gbk"),
        "__recip_version1.0_#00000000": texts(_3001="Kim", _39FE="kim@example.com"),
        "__attach_version1.0_#00000000": texts(_3707="合同.rtf") | {"__substg1.0_37010102": saved("rtf")},
        "__attach_version1.0_#00000001": {"__substg1.0_3701000D": texts(_0037="Earlier", _1000="Shall we renew?")},
    }
    places = {block.text: block.place for block in document("a.msg", compound(message)).blocks}
    assert list(places)[:4] == [
        "续租",
        "From: 王芳 <wang@example.com>",
        "To: Kim <kim@example.com>",
        "押金不变，明年起每月租金上调两百元。",
    ]
    assert places["租赁合同"] == "attachment 合同.rtf"
    assert places["Shall we renew?"] == "forwarded message"


def test_an_ofd_files_table_goes_on_over_its_pages(document):
    def page(*rows):
        cells = [(20 + 50 * x, 40 + 7 * y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row.split())]
        code = '<TextObject Boundary="{} {} 40 6" Size="3.5"><TextCode X="0" Y="4">{}</TextCode></TextObject>'
        return f"<Page><Content><Layer>{''.join(code.format(*each) for each in cells)}</Layer></Content></Page>"

    parts = {
        "OFD.xml": "<OFD><DocBody><DocRoot>d.xml</DocRoot></DocBody></OFD>",
        "d.xml": '<Document><Pages><Page BaseLoc="1.xml"/><Page BaseLoc="2.xml"/></Pages></Document>',
        "1.xml": page("项目 金额", "租金 1200"),
        "2.xml": page("项目 金额", "水费 80"),
    }
    rows = [(*block.cells, block.page) for block in document("a.ofd", zipped(parts)).blocks]
    assert rows == [("项目", "金额", 1), ("租金", "1200", 1), ("水费", "80", 2)]


def test_an_ofd_files_rules_come_from_its_template(document):
    code = '<TextObject Boundary="{} {} 40 6" Size="3.5"><TextCode X="0" Y="4">{}</TextCode></TextObject>'
    words = [(21, 40, "购"), (21, 44, "方"), (31, 42, "青溪运输")]
    rules = "M 0 0 L 80 0 L 80 12 L 0 12 C M 8 0 L 8 12"
    parts = {
        "OFD.xml": "<OFD><DocBody><DocRoot>Doc_0/Document.xml</DocRoot></DocBody></OFD>",
        "Doc_0/Document.xml": '<Document><CommonData><TemplatePage ID="2" BaseLoc="t.xml"/></CommonData>'
        '<Pages><Page BaseLoc="1.xml"/></Pages></Document>',
        "Doc_0/t.xml": f'<Page><PathObject Boundary="20 39 80 12"><AbbreviatedData>{rules}</AbbreviatedData>'
        "</PathObject></Page>",
        "Doc_0/1.xml": '<Page><Template TemplateID="2"/><Content><Layer>'
        f"{''.join(code.format(*each) for each in words)}</Layer></Content></Page>",
    }
    assert [block.cells for block in document("a.ofd", zipped(parts)).blocks] == [("购方", "青溪运输")]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_search_finds_a_file_inside_archives_by_its_chinese_name(use, workspace, encoding):
    inner = zipped({"二楼的租赁合同.doc": saved("doc")}, encoding)
    (workspace / "all.zip").write_bytes(
        zipped({"历年合同/去年的合同.zip": inner, "a.bin": bytes(range(256))}, encoding)
    )
    found = use("docs_search", query="押金")
    assert found["passages"][0]["where"] == "file 历年合同/去年的合同.zip, file 二楼的租赁合同.doc"
    assert "The file a.bin was not read" in found["not_searched"][0]


def test_a_table_inside_an_archive_can_be_queried(use, workspace):
    (workspace / "t.zip").write_bytes(zipped({"fees.csv": 'item,fee\nhall,"1,200"\nband,80\n'}))
    assert use("sql_query", sql="SELECT sum(fee) FROM t")["rows"] == [[1280]]


def test_a_secret_inside_an_archive_is_not_read(document):
    found = document("a.zip", zipped({"app/.env": "PASSWORD=lighthouse"}))
    assert "lighthouse" not in str(found)
    assert found.gaps == ["The file app/.env was not read: it may hold secrets."]


def test_archives_share_one_limit_however_they_are_nested(document, monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", 5000)
    inner = zipped({"a.txt": "x" * 3000})
    assert "the limit" in document("a.zip", zipped({"1.zip": inner, "2.zip": inner})).gaps[0]
    with pytest.raises(ToolError, match="the limit"):
        document("b.zip", zipped({"a.txt": "x" * 6000}))
    nested = b""
    for _ in range(8):
        nested = zipped({"n.zip": nested})
    assert "only 5 deep" in document("c.zip", nested).gaps[0]
