import json
import os

import pytest

from longrein.formats.lines import file_encoding
from longrein.machine.encoding import as_text, decode, os_text

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("城市,金额\n苏州,12\n", encoding) for encoding in (*UNICODE, "gbk")),
        *((text, "gbk") for text in ("完成", "id,名\n1,张伟", "台灣的天氣很好，我們去公園。", "\x1b[31m错误\x1b[0m\n")),
        *((text, "cp950") for text in ("城市,金額\n台北,12", "本週銷售額：三萬元～\n請查收")),
        *((text, "cp1252") for text in ("café,3€\nMüller,4", "Größe", "5 °C", "“quoted” – año")),
        ("中文\n", "utf-16"),
        ("𠮷田先生你好 😀", "gb18030"),
        ("こんにちは、東京の売上です。", "shift_jis"),
        ("지정된 경로를 찾을 수 없습니다.", "euc_kr"),
        ("item,price\n" + "Tea,£4\n" * 30, "cp1252"),
        *(
            (text, "utf-8")
            for text in ("", "a,b\n1,2\n\x1a", "50%\b\b\b60%\a\n", "A=1\n\0\0\0\0", "x\nGIF89a 是格式\n")
        ),
        (f"{'waiting for the next job' * 9}\n" * 40 + "完成\n" + "ok\n" * 400, "gbk"),
    ],
)
def test_a_short_text_is_read_however_it_was_saved(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_a_text_that_is_longer_than_the_sample_is_read(encoding):
    text = "x" + "今天的天气很好" * 300_000
    assert decode(text.encode(encoding)) == text


AMBIGUOUS = [("id,sex\n" + "1,男\n2,女\n" * 50, "gbk", "男"), ("id,sex\n1,Мужской\n", "cp1251", "Мужской")]


@pytest.mark.parametrize(("text", "encoding", "word"), AMBIGUOUS)
def test_a_result_names_an_assumed_encoding_and_the_readers_take_another(cli, workspace, text, encoding, word):
    def tool(name, **arguments):
        return cli("tool", name, json.dumps(arguments)).out

    (workspace / "people.csv").write_bytes(text.encode(encoding))
    for name, arguments in {
        "files_read": {"path": "people.csv"},
        "sql_schema": {},
        "sql_query": {"sql": "FROM people"},
    }.items():
        assert "Its encoding was taken to be " in tool(name, **arguments)
        told = tool(name, **arguments, encoding=encoding)
        assert word in told and "taken to be" not in told
        assert "There is no encoding 'hex'" in tool(name, **arguments, encoding="hex")
    tool("sql_export", sql="FROM people", path="out.csv", encoding=encoding)
    assert word in (workspace / "out.csv").read_text("utf-8")
    tool("files_edit", path="people.csv", old=word, new=word * 2, replace_all=True, encoding=encoding)
    assert (workspace / "people.csv").read_bytes() == text.replace(word, word * 2).encode(encoding)


def test_half_a_character_does_not_spoil_utf8():
    text = "今天的天气很好，我们去公园\n" * 3
    assert decode(text.encode()[:-2] + b"\nok") == text[:-2] + "\ufffd\nok"


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"PK\x03\x04\x14\0\0\0\x08\0"])
def test_binary_data_is_not_text(data):
    assert decode(data) is None


@pytest.mark.parametrize(
    ("text", "encoding", "declared"),
    [
        ("订单", "gbk", "GB2312"),
        ("Łódź", "iso8859-2", "iso-8859-2"),
        ("完成", "gbk", "utf-8"),
        ("完成", "gbk", "nonsense"),
        ("完成", "utf-8", "gbk"),
    ],
)
def test_a_declared_charset_counts_only_where_it_fits(text, encoding, declared):
    assert decode(text.encode(encoding), declared) == text


def test_only_decode_changes_line_ends():
    assert decode(b"a\r\nb\rc") == "a\nb\nc"
    assert as_text(b"a\r\nb\rc") == "a\r\nb\rc"


def test_a_name_in_gbk_is_decoded():
    assert os_text(os.fsdecode("库存.txt".encode("gbk"))) == "库存.txt"


def test_a_sample_that_ends_within_a_character_is_still_utf8(tmp_path):
    (file := tmp_path / "log").write_bytes(b"abc def\n" * 499_999 + "abcdefg中文\n".encode())
    assert file_encoding(file, "log") == "utf-8"


def test_an_edit_names_the_encoding_that_it_assumed(cli, workspace):
    (workspace / "a.txt").write_bytes("café,3€\nMüller,4".encode("cp1252"))
    assert "taken to be cp1252" in cli("tool", "files_edit", '{"path": "a.txt", "old": "4", "new": "5"}').out
