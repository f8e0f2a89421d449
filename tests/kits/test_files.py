import os
import re
import tracemalloc

import pytest

from longrein import Agent, ToolError
from longrein.engine.assembly import assemble
from longrein.engine.spec import Spec
from longrein.kits.files.reading import Files
from longrein.kits.files.searching import Searching
from longrein.machine.encoding import decode
from longrein.machine.workspace import Workspace
from longrein.testing import ScriptedModel, call


@pytest.fixture
def files(workspace):
    return Files(assemble(Spec(model="demo", workspace=workspace)).host)


@pytest.fixture
def write(workspace):
    def write(name, content="text"):
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_bytes(content.encode() if isinstance(content, str) else content)

    return write


UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
SAVED = [
    *(("城市,金额\n苏州,12", encoding) for encoding in (*UNICODE, "gbk")),
    *(
        (text, "gbk")
        for text in ("螺丝 4375 个\n螺母 2968 个", "完成", "id,名\n1,张伟", "台灣的天氣很好，我們去公園。", "a中b\n王")
    ),
    *((text, "big5") for text in ("城市,金額\n台北,12", "螺絲庫存 4375 個", "本週銷售額：三萬元。\n請查收")),
    *((text, "cp1252") for text in ("café,3€\nMüller,4", "Größe", "5 °C", "“quoted” – año")),
    ("こんにちは、東京の売上です。", "shift_jis"),
    ("𠮷田先生你好 😀", "gb18030"),
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("text", "encoding"), SAVED)
def test_a_file_reads_the_same_however_it_was_saved(files, write, text, encoding, line_end):
    data = (text + "\n").replace("\n", line_end).encode(encoding)
    write("f.txt", data)
    assert decode(data) == text + "\n"
    lines = files.files_read("f.txt", None).content.split("\n")
    assert encoding.startswith(("utf", "ascii")) or lines.pop(0).startswith("[Its encoding was taken to be ")
    assert lines == [f"{n}| {line}" for n, line in enumerate(text.split("\n"), 1)]
    assert Searching(files.host).files_search(text.split("\n")[0], None).startswith("f.txt:1: ")


def test_chinese_that_starts_late_in_a_file(files, write):
    data = ("ok\n" * 100_000 + "错误：磁盘已满\n").encode("gbk")
    write("log", data)
    assert Searching(files.host).files_search("磁盘", None) == "log:100001: 错误：磁盘已满"
    assert decode(data).endswith("磁盘已满\n")


def test_one_bad_byte_does_not_spoil_a_file():
    assert decode("你好，世界。".encode() + b"\xff") == "你好，世界。\ufffd"


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), b"PK\x03\x04\x14\0\0\0\x08\0"])
def test_a_binary_file_is_refused(files, write, data):
    write("f", data)
    with pytest.raises(ToolError, match="not a text file"):
        files.files_read("f", None)


@pytest.mark.parametrize(
    "lines", [[f"行 {n}" for n in range(700)], ["a", "长" * 70_000 + "x" * 70_001, "", "b" * 9000, "c" * 9000]]
)
def test_paging_gives_the_whole_file(files, write, lines):
    write("f", "\n".join(lines))
    got, place = {}, {"start_line": 1}
    while place:
        page = files.files_read("f", None, **place).content
        assert len(page) <= 40_000
        for number, text in re.findall(r"(?m)^(\d+)\| (.*)$", page):
            got[number] = got.get(number, "") + text
        place = {name: int(value) for name, value in re.findall(r"(start_\w+)=(\d+)", page)}
    assert list(got.values()) == lines


def test_edges_of_a_file(files, write):
    write("f", "a\nb\nc\n")
    write("empty", "")
    assert files.files_read("f", None, 2, 1).content == "2| b\n[More follows. Continue with start_line=3.]"
    assert files.files_read("empty", None).content == "empty is empty."
    with pytest.raises(ToolError, match="only 3 lines"):
        files.files_read("f", None, 4)


def test_memory_does_not_grow_with_the_file(files, write):
    write("f", b"x" * 30_000_000 + b"needle\nlast\n")
    tracemalloc.start()
    page, found = files.files_read("f", None, start_line=2).content, Searching(files.host).files_search("NEEDLE", None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert page == "2| last"
    assert found[-7:] == "xneedle"
    assert peak < 15_000_000


def test_nothing_outside_is_reached(files, write, workspace, tmp_path):
    write("../outside/secret.txt", "SECRET")
    write("../work-sibling/secret.txt", "SECRET")
    write("inside.txt", "fine")
    for name, target in {
        "link.txt": "../outside/secret.txt",
        "folder": "../outside",
        "loop": "loop",
        "ok": "inside.txt",
    }.items():
        (workspace / name).symlink_to(target)
    for path in (
        "../outside/secret.txt",
        "..\\outside\\secret.txt",
        "../work-sibling/secret.txt",
        "../absent",
        "~/x",
        "link.txt",
        "folder/secret.txt",
        str(tmp_path / "outside/secret.txt"),
    ):
        with pytest.raises(ToolError, match="outside the workspace"):
            files.files_read(path, None)
    for path in ("..", "folder"):
        with pytest.raises(ToolError, match="outside the workspace"):
            files.files_list(path)
    assert files.files_list() == "inside.txt (4 B)\nok (4 B)"
    assert Searching(files.host).files_search("SECRET", None).startswith("No file")
    assert (
        files.files_read("ok", None).content
        == files.files_read(str(workspace / "inside.txt"), None).content
        == "1| fine"
    )


@pytest.mark.parametrize(
    "name", [".env", ".ENV.local", "a/prod.env", "id_rsa", "tls.key", "c.pem", ".ssh/config", ".git/config"]
)
def test_secret_files_are_hidden(files, write, workspace, name):
    write(name, "SECRET")
    (workspace / "innocent.txt").symlink_to(name)
    for path in (name, "innocent.txt", f"x/../{name}"):
        with pytest.raises(ToolError, match="hidden"):
            files.files_read(path, None)
    assert os.path.basename(name) not in files.files_list()
    assert Searching(files.host).files_search("SECRET", None).startswith("No file")


def test_longreins_own_files_are_hidden(write, workspace, monkeypatch):
    monkeypatch.setenv("LONGREIN_HOME", str(workspace / "data"))
    write("data/config.toml", "")
    model = ScriptedModel(call("files_list", subdir="data"), lambda request: request.messages[-1].text)
    assert "hidden" in Agent(model).run("Go").answer


@pytest.mark.parametrize("path", ["pipe", "a\0b", "x" * 5000, "y" * 300, "", "loop"])
def test_odd_paths_get_a_plain_error(files, workspace, path):
    os.mkfifo(workspace / "pipe")
    (workspace / "loop").symlink_to("loop")
    with pytest.raises(ToolError):
        files.files_read(path, None)


@pytest.mark.parametrize(
    "typed",
    [
        "Weekly Report.md",
        "weekly_report",
        "weekly-report.txt",
        "weekly_reprot.md",
        "wekly_report.md",
        "notes\\weekly_report.md",
        "workspace/notes/weekly_report.md",
        "'notes/weekly_report.md'",
    ],
)
def test_a_near_miss_resolves_where_one_file_fits(files, write, typed):
    write("notes/weekly_report.md", "found")
    write("other.md")
    assert files.files_read(typed, None).content.endswith("1| found")


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("plan.md", "several files fit: a/plan.md, b/plan.md"),
        ("sales_2026.csv", "not found.*sales_2025.csv"),
        ("2026/q1.txt", "not found.*2025/q1.txt"),
        ("report_b.txt", "not found"),
        ("v11.txt", "not found"),
        ("app.log.2", "not found"),
    ],
)
def test_otherwise_the_error_lists_candidates(files, write, typed, told):
    for name in ("a/plan.md", "b/plan.md", "sales_2025.csv", "2025/q1.txt", "report_a.txt", "v1.1.txt", "app.log.1"):
        write(name)
    with pytest.raises(ToolError, match=told):
        files.files_read(typed, None)


def test_a_large_tree_is_listed_by_level_and_searched_within_a_limit(files, write):
    for number in range(250):
        write(f"many/{number}.txt", "hay")
    write("top.txt")
    assert files.files_list().splitlines()[:2] == ["many/", "top.txt (4 B)"]
    assert len(Searching(files.host).files_search("hay", None).splitlines()) == 101


def test_a_name_in_gbk_is_shown_and_read_as_chinese(files, write):
    write(os.fsdecode("库存.txt".encode("gbk")), "found")
    assert files.files_list() == "库存.txt (5 B)"
    assert files.files_read("库存.txt", None).content == "1| found"


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        *((pattern, "hr/pay.csv") for pattern in ("ws/hr", "./ws/hr/", "hr/**/*.csv", "/hr", "hr\\pay.csv", ".", "ws")),
        *((pattern, "x/hr/pay.csv") for pattern in ("hr", "**/hr/pay.csv", "**/hr/**", "*.CSV")),
        *((name, name) for name in ("[2026] pay.csv", "#1.csv", "!.csv")),
    ],
)
def test_private_patterns_as_people_write_them(write, workspace, pattern, name):
    write(f"ws/{name}")
    folder = Workspace(workspace / "ws", private=[pattern, "typo"])
    assert folder.is_private(folder.root / name)
    assert folder.idle_private_patterns() == ["typo"]
    assert folder.is_private(folder.root / "public.txt") == (pattern in (".", "ws"))
