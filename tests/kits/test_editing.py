"""files_write and files_edit change what was asked, and no other byte."""

import codecs
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted_server import call

from longrein.formats.text_file import TextFile


@pytest.fixture
def change(acting, server, workspace):
    def run(before, tool="files_edit", path="f.txt", **arguments):
        if before is not None:
            (workspace / "f.txt").write_bytes(before)
        acting(call(tool, path=path, **arguments), allow=["files_*"])
        file = workspace / "f.txt"
        return server.results()[0], file.read_bytes() if file.exists() else None

    return run


def test_one_byte_of_a_gbk_file_changes(change):
    before = "城市,金额\n苏州,12\n".encode("gbk")
    assert change(before, old="苏州,12", new="苏州,13") == (
        "Changed f.txt. Its encoding was taken to be gb18030.",
        before.replace(b"12", b"13"),
    )


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "gbk"),
        (b"", "big5"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_encoding_the_mark_and_line_ends_stay(change, mark, encoding, end):
    def saved(text):
        return mark + text.replace("\n", end).encode(encoding)

    before, after = "今天的天很好\nx=1\ny=2\n", "今天的天很好\nx=1\n中文\ny=3\n"
    assert change(saved(before), old="x=1\ny=2", new="x=1\n中文\ny=3")[1] == saved(after)
    assert change(saved(before), "files_write", content=after)[1] == saved(after)


def test_mixed_line_ends_and_a_damaged_byte_stay(change):
    before = ("早上好，世界，你好吗，今天\r\n" * 3).encode() + b"\xff\nb\r\nc\n"
    assert change(before, old="b\nc", new="b\nd")[1] == before[:-2] + b"d\n"


@given(st.text("a苏 \n", min_size=1), st.data())
def test_writing_a_files_own_text_changes_nothing(text, data):
    raw = "".join(data.draw(st.sampled_from(["\n", "\r\n"])) if each == "\n" else each for each in text).encode()
    file = TextFile.of("f", raw)
    assert file.replaced([(0, len(file.text), text)]) == raw


@pytest.mark.parametrize(
    ("before", "arguments", "said"),
    [
        (b"price: 12\n", {"old": "price: 13", "new": "x"}, "nearest line is: 'price: 12'"),
        (b"a\nb\na\n", {"old": "a", "new": "x"}, "2 times (lines 1, 3)"),
        (b"a\n", {"old": "", "new": "x"}, "old is empty"),
        (b"a\n", {"old": "a", "new": "x", "path": "F.TXT"}, "If you mean f.txt"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\1\2\3", {"old": "PNG", "new": "x"}, "not a text file"),
        ("café crème\n".encode("cp1252"), {"old": "café", "new": "咖啡"}, "has no '咖'"),
        (b"a" * 3000, {"old": "a", "new": "b" * 10_000, "replace_all": True}, "over 20 MB"),
    ],
)
def test_an_edit_that_cannot_work_says_why_and_changes_nothing(change, before, arguments, said):
    result, after = change(before, **arguments)
    assert said in result, result
    assert after == before, result


def test_line_numbers_copied_from_files_read_are_dropped(change):
    assert change(b"a\nb\n", old="1| a\n2| b", new="1| a\n2| c")[1] == b"a\nc\n"


@pytest.mark.parametrize("path", ["../out.txt", ".env", ".git/hooks/pre-commit", "link/out.txt", "dangling", "a\nb"])
def test_nothing_is_written_out_of_bounds(change, workspace, path):
    (workspace / "link").symlink_to(workspace.parent)
    (workspace / "dangling").symlink_to(workspace.parent / "out.txt")
    assert change(None, "files_write", path, content="x")[0].startswith("Error: ")
    assert sorted(os.listdir(workspace)) == ["dangling", "link"]
    assert not (workspace.parent / "out.txt").exists()


def test_permissions_stay_and_a_read_only_file_is_left(change, workspace):
    (workspace / "f.txt").write_text("a")
    (workspace / "f.txt").chmod(0o750)
    change(None, old="a", new="b")
    assert (workspace / "f.txt").stat().st_mode & 0o777 == 0o750
    (workspace / "f.txt").chmod(0o444)
    assert change(None, old="b", new="c") == ("Error: f.txt is read-only. Ask the user to make it writable.", b"b")


def test_a_write_that_fails_leaves_the_old_file_and_no_litter(change, workspace, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    result, after = change(b"old", "files_write", content="new")
    assert "No space left" in result
    assert after == b"old"
    assert os.listdir(workspace) == ["f.txt"]


KEYS = b'A = "sk-0123456789abcdef"\r\nB = "ghp_Zx81kQm3Vt7Lw2Ne5Rb9Hy4U"\r\nport = 1\r\n'  # both invented


@pytest.mark.parametrize(
    ("tool", "arguments", "after"),
    [
        ("files_write", {"content": 'A = "[redacted]"\nB = "[redacted]"\nport = 2\n'}, KEYS.replace(b"= 1", b"= 2")),
        (
            "files_edit",
            {"old": '"[redacted]"\nport = 1', "new": '"[redacted]"\nport = 2'},
            KEYS.replace(b"= 1", b"= 2"),
        ),
        ("files_edit", {"old": 'B = "[redacted]"', "new": 'TOKEN = "[redacted]"'}, KEYS.replace(b"B =", b"TOKEN =")),
        (
            "files_write",
            {"content": 'port = 1\nB = "[redacted]"\nA = "[redacted]"\n'},
            b"".join(reversed(KEYS.splitlines(keepends=True))),
        ),
        ("files_write", {"content": 'X = "[redacted]"\nY = "[redacted]"\n'}, KEYS),
        ("files_edit", {"old": "port = 1", "new": 'C = "[redacted]"'}, KEYS),
        ("files_edit", {"old": 'B = "[red', "new": 'B = "'}, KEYS),
        ("files_edit", {"old": "ghp_Zx8", "new": "x"}, KEYS),
    ],
)
def test_an_edit_puts_each_masked_key_back_or_is_refused(change, monkeypatch, tool, arguments, after):
    monkeypatch.setenv("SHOP_API_KEY", "sk-0123456789abcdef")
    result, now = change(KEYS, tool, **arguments)
    assert now == after
    assert ("Changed" in result) == (after != KEYS)
    assert "Zx81kQ" not in result
