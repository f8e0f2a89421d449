import io
import os
import subprocess
import sys
import tracemalloc

import pytest

from longrein.host.text import as_text, decode, file_encoding, os_text

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
LOG = "12:00:01 INFO waiting for the next job\n" * 40


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("城市,金额\n苏州,12\n", encoding) for encoding in (*UNICODE, "gbk")),
        *((text, "gbk") for text in ("完成", "id,名\n1,张伟", "台灣的天氣很好，我們去公園。", "\x1b[31m错误\x1b[0m\n")),
        *((text, "cp950") for text in ("城市,金額\n台北,12", "本週銷售額：三萬元～\n請查收")),
        *((text, "cp1252") for text in ("café,3€\nMüller,4", "Größe", "5 °C", "“quoted” – año")),
        ("𠮷田先生你好 😀", "gb18030"),
        ("こんにちは、東京の売上です。", "shift_jis"),
        ("지정된 경로를 찾을 수 없습니다.", "euc_kr"),
        ("Отказано в доступе.", "cp1251"),
        ("A=1\n\0\0\0", "utf-8"),
        ("", "utf-8"),
    ],
)
def test_a_short_text_is_read_however_it_was_saved(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["gbk", "big5", "utf-8"])
def test_one_word_in_much_ascii_is_read(encoding):
    text = f"{LOG}12:00:02 完成\n{LOG}"
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
@pytest.mark.parametrize("part", ["1,男\n2,女\n", "今天的天气很好"])
def test_a_long_text_of_few_words_is_read(part, encoding):
    text = "x" + part * 30_000
    assert decode(text.encode(encoding)) == text


def test_a_word_after_megabytes_of_ascii_is_found_in_constant_memory():
    word = "错误\n".encode("gbk")
    file = io.BytesIO(b"ok\n" * 3_000_000 + word)
    decode(word)  # loads chardet
    tracemalloc.start()
    encoding = file_encoding(file)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert encoding == "gb18030"
    assert peak < 1_000_000


def test_half_a_character_does_not_spoil_utf8():
    assert decode("今天的天气很好，我们去公园".encode()[:-1] + b"\nok") == "今天的天气很好，我们去公\ufffd\nok"


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"PK\x03\x04\x14\0\0\0\x08\0", b"\1\2\3\4\5"])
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


@pytest.mark.parametrize("data", [b"KEY=1\n", "城市=苏州\r\n".encode("utf-8-sig")])
def test_utf8_does_not_load_chardet(data):
    code = f"import sys; from longrein.host.text import decode; decode({data!r}); print('chardet' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
