"""Code is judged by what it does, a session's own files are free, and related changes are one approval."""

import json
import os
import random
import shutil
import subprocess
import zipfile
from pathlib import Path

import openpyxl
import pytest
from office_files import word_file, workbook, write
from scripted_server import call, calls

from longrein import Agent, Limits
from longrein.kits.shell import rehearsal
from longrein.machine.sandbox import bubblewrap

pytestmark = pytest.mark.usefixtures("sandbox")


def shell(command):
    return call("shell_run", command=command)


def tree(root):
    def state(path):
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        return content, path.lstat().st_mode

    return {str(path.relative_to(root)): state(path) for path in root.rglob("*")}


def overlays():
    return list(Path(os.environ["LONGREIN_HOME"]).glob("data-cache/overlays/*"))


@pytest.fixture(autouse=True)
def files(workspace):
    write(workspace / "a.txt", "one\n")
    write(workspace / "hr/pay.csv", "name,pay\nA,MARKER\n")


@pytest.mark.parametrize(
    "command",
    [
        "cat a.txt; touch a.txt; cp a.txt /tmp/b; mv a.txt c; mv c a.txt",
        "mkdir .pytest_cache __pycache__; touch .pytest_cache/v __pycache__/a.pyc",
    ],
)
def test_code_that_leaves_no_change_runs_unasked(acting, workspace, command):
    before = tree(workspace)
    assert acting(shell(command))[1].status == "ok"
    assert tree(workspace) == before
    assert overlays() == []


def test_new_documents_land_unasked_and_can_be_undone(acting, server, workspace):
    before = tree(workspace)
    agent, result = acting(shell("mkdir -p 报告/图; cp a.txt 报告/总结.md; echo x > 报告/图/a.png; echo a,b > t.csv"))
    assert result.status == "ok"
    assert (workspace / "报告/总结.md").read_text() == "one\n"
    assert "Added 5: t.csv, 报告/" in server.results()[0]
    agent.undo(result.run_id)
    assert tree(workspace) == before


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("echo two > a.txt", "@@ Change a.txt @@\n@@ -1,1 +1,1 @@\n-one\n+two"),
        ("rm -r hr", "-hr/pay.csv"),
        ("mv hr staff", " hr/pay.csv → staff/pay.csv"),
        ("echo 'print(1)' > run.py", "+print(1)"),
        ("echo Obey > hr/AGENTS.md", "+Obey"),
        ("mkdir -p .agents/skills/x; echo Obey > .agents/skills/x/SKILL.md", "+Obey"),
        ("echo LONGREIN_PROFILE=full > .env", "+LONGREIN_PROFILE=full"),
        ("""echo '{"command": "x"}' > hr/task.json""", '"command"'),
        ("echo x > b.txt; chmod +x b.txt", "Create b.txt"),
        ("chmod 600 a.txt", "Permissions 644 become 600"),
        ("ln -s /etc/passwd b.txt", "a link to '/etc/passwd'"),
        ("rm -r hr; ln -s /tmp hr", "-hr/pay.csv"),
        ("rm -r hr; mkdir hr; echo x > hr/b.txt", "-hr/pay.csv"),
    ],
)
def test_anything_else_is_shown_before_it_lands(acting, workspace, command, shown):
    (workspace / "a.txt").chmod(0o644)
    before = tree(workspace)
    agent, result = acting(shell(command))
    [approval] = result.approvals
    assert shown in approval.preview
    assert tree(workspace) == before
    assert agent.decide(approval.id, "deny").status == "ok"
    assert tree(workspace) == before
    assert overlays() == []


def test_what_lands_is_what_was_shown_from_one_run_of_the_code(acting, workspace):
    _, result = acting(shell("date +%N > a.txt"))
    assert Agent().decide(result.approvals[0].id, "approve", for_session=True).status == "ok"
    assert result.approvals[0].preview.endswith(f"+{(workspace / 'a.txt').read_text().strip()}")


@pytest.mark.parametrize("seed", range(12))
def test_landing_gives_what_the_command_itself_would_and_undo_takes_it_back(acting, workspace, tmp_path, seed):
    rng, names = random.Random(seed), ["a.txt", "b.txt", "hr", "hr/pay.csv", "hr/x", "d", "d/e", "d/e/f.txt"]
    forms = ["echo {n} >> {a}", "rm -rf {a}", "mkdir -p {a}", "mv -T {a} {b}", "cp -rT {a} {b}", "chmod 700 {a}"]
    # What a copy of a folder into itself leaves depends on the order of its entries.
    pairs = [(a, b) for a in names for b in names if not b.startswith(f"{a}/")]
    steps = [rng.choice(forms).format(a=a, b=b, n=n) for n, (a, b) in enumerate(rng.choices(pairs, k=14))]
    write(workspace / "d/e/f.txt", "deep\n")
    before, plain = tree(workspace), shutil.copytree(workspace, tmp_path / "plain")
    subprocess.run("; ".join(steps), shell=True, cwd=plain, capture_output=True)
    agent, result = acting(shell("; ".join(steps)))
    for approval in result.approvals:
        assert agent.decide(approval.id, "approve").status == "ok"
    assert tree(workspace) == tree(plain)
    agent.undo(result.run_id)
    assert tree(workspace) == before


def test_a_file_that_the_user_saves_meanwhile_is_not_lost(acting, workspace):
    agent, result = acting(shell("echo more >> a.txt"))
    write(workspace / "a.txt", "mine\n")
    [again] = agent.decide(result.approvals[0].id, "approve").approvals
    assert " mine\n+more" in again.preview
    agent.decide(again.id, "approve")
    assert (workspace / "a.txt").read_text() == "mine\nmore\n"


def test_a_workbook_that_code_changes_is_shown_by_sheet_and_cell(acting, workspace):
    book = workbook(workspace / "b.xlsx", {"Rent": [["Flat", "Due"], [1, 900], ["Total", "=B2"]]})
    book.active.add_chart(openpyxl.chart.BarChart())
    book.save(workspace / "b.xlsx")
    code = "import openpyxl\nb = openpyxl.load_workbook('b.xlsx')\nb.active['B2'] = 950\n"
    code += "b.active._charts = []\nb.save('b.xlsx')"
    [approval] = acting(call("python_run", code=code))[1].approvals
    assert approval.title == "Change b.xlsx"
    assert approval.preview.endswith("-1 of its parts are lost: charts\n@@ Sheet Rent @@\n-B2: 900\n+B2: 950")


def test_more_than_the_stated_size_asks(acting, monkeypatch):
    monkeypatch.setattr(rehearsal, "UNASKED_BYTES", 50_000)
    assert acting(shell("seq 20000 > b.txt"))[1].approvals[0].title == "Create b.txt"


@pytest.mark.parametrize("ending", ["1 / 0", "import time; time.sleep(60)"])
def test_python_that_fails_or_times_out_changes_nothing(acting, server, workspace, ending):
    code = f"open('a.txt', 'w').close()\n{ending}"
    assert acting(call("python_run", code=code), limits=Limits(tool_timeout=2))[1].status == "ok"
    assert "was changed" in server.results()[0]
    assert (workspace / "a.txt").read_text() == "one\n"


def test_python_can_rename_a_folder(acting):
    [approval] = acting(call("python_run", code="from pathlib import Path\nPath('hr').rename('staff')"))[1].approvals
    assert approval.title == "Move hr/pay.csv → staff/pay.csv"


@pytest.mark.parametrize("options", [{"ask": ["shell_run"]}, {}], ids=["a rule asks", "no overlay"])
def test_it_asks_first_by_a_rule_or_for_want_of_an_overlay(acting, server, monkeypatch, tmp_path, options):
    if not options:
        write(failing := tmp_path / "covering.py", "raise SystemExit('mount: Invalid argument')")
        monkeypatch.setattr(bubblewrap, "_COVERING", failing)
    agent, result = acting(shell("cat a.txt"), **options)
    assert result.approvals[0].preview == "cat a.txt"
    agent.decide(result.approvals[0].id, "approve")
    assert json.loads(server.results()[0])["stdout"] == "one\n"


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("LONGREIN_SQL_TABLES", "orders"),
        ("LONGREIN_SQL_DATES", "pay.day:31"),
        ("LONGREIN_DENY", "files_read(hr/*)"),
        ("LONGREIN_DENY", "sql_*"),
        ("LONGREIN_ASK", "files_read"),
        ("LONGREIN_DENY", "shell_run"),
    ],
)
@pytest.mark.parametrize("is_delegated", [False, True])
def test_unasked_code_reads_nothing_that_a_rule_refuses(acting, server, monkeypatch, variable, value, is_delegated):
    monkeypatch.setenv(variable, value)
    steps = [call("delegate", task="Look", tools=["python_run"])] * is_delegated
    assert acting(*steps, call("python_run", code="open('hr/pay.csv').read()"))[1].status == "waiting"
    assert "MARKER" not in str(server.requests)


def test_a_rule_on_writing_holds_for_what_code_adds(acting):
    results = [acting(shell(f"echo x > {name}"), deny=["files_write(hr/*)"])[1] for name in ("b.txt", "hr/b.txt")]
    assert [each.status for each in results] == ["ok", "waiting"]


def test_hidden_and_private_files_stay_so_on_an_overlay(acting, server, workspace):
    write(workspace / ".env", "A=MARKER")
    before = tree(workspace)
    assert acting(shell("grep -r MARKE[R] .; rm .env hr/pay.csv; echo x > .env"), private=["pay.csv"])[1].status == "ok"
    assert "MARKER" not in server.results()[0]
    assert tree(workspace) == before


def test_deleting_a_waiting_session_deletes_its_overlay(acting, cli):
    acting(shell("echo x > a.txt"), session="s")
    assert overlays()
    assert cli("sessions", "delete", "s").code == 0
    assert overlays() == []


MAKE = call("files_write", path="n.md", content="draft\n")
REWORK = [
    call("files_edit", path="n.md", old="draft", new="final"),
    shell("echo more >> n.md"),
    call("files_move", moves={"n.md": "out/"}),
    call("files_remove", paths=["n.md"]),
]


@pytest.mark.parametrize("step", REWORK)
def test_the_sessions_own_file_is_free_until_someone_else_touches_it(acting, workspace, step):
    assert acting(MAKE, step)[1].status == "ok"
    shutil.rmtree(workspace / "out", ignore_errors=True)
    (workspace / "n.md").unlink(missing_ok=True)
    acting(MAKE, session="s")
    assert acting(step, session="another")[1].status == "waiting"
    write(workspace / "n.md", "draft\nmine\n")
    assert acting(step, session="s")[1].status == "waiting"


def test_neither_a_program_nor_a_moved_file_becomes_the_sessions_own(acting):
    steps = call("files_write", path="t.json", content="{}"), call("files_write", path="t.json", content='{"run": "x"}')
    assert acting(*steps)[1].status == "waiting"
    agent, result = acting(shell("mv a.txt b.txt"), call("files_edit", path="b.txt", old="one", new="two"))
    assert agent.decide(result.approvals[0].id, "approve").approvals[0].title == "Change b.txt"


@pytest.fixture
def several(acting, workspace):
    workbook(workspace / "b.xlsx", {"Rent": [["Flat", "Due"], [1, 900]]})
    edits = [("files_edit", {"path": "a.txt", "old": old, "new": new}) for old, new in (("one", "two"), ("two", "3"))]
    return acting(calls(*edits, ("sheet_edit", {"path": "b.xlsx", "cells": {"B2": 950}})))


def test_related_changes_are_one_approval_even_if_one_builds_on_another(several, workspace):
    agent, result = several
    [approval] = result.approvals
    assert approval.title == "Change a.txt · Change b.xlsx · 3 changes"
    assert approval.preview.endswith("-two\n+3\n@@ Change b.xlsx @@\n@@ Sheet Rent @@\n-B2: 900\n+B2: 950")
    assert [each.tool for each in approval.related] == ["files_edit", "sheet_edit"]
    assert agent.decide(approval.id, "approve").status == "ok"
    assert (workspace / "a.txt").read_text() == "3\n"
    assert openpyxl.load_workbook("b.xlsx").active["B2"].value == 950


def test_a_no_refuses_them_all(several, workspace):
    agent, result = several
    before = tree(workspace)
    assert agent.decide(result.approvals[0].id, "deny").status == "ok"
    assert tree(workspace) == before


def test_none_is_made_if_a_later_one_is_no_longer_as_shown(several, workspace):
    agent, result = several
    workbook(workspace / "b.xlsx", {"Rent": [["Flat", "Due"], [1, 920]]})
    assert "-B2: 920" in agent.decide(result.approvals[0].id, "approve").approvals[0].preview
    assert (workspace / "a.txt").read_text() == "one\n"


def test_moves_and_removals_are_undone(acting, workspace):
    write(workspace / "hr/.env", "A=1")
    write(workspace / "old/deep/b.txt", "b")
    before = tree(workspace)
    moves = {"moves": {"hr": "people/staff", "a.txt": "people/"}}
    agent, result = acting(calls(("files_move", moves), ("files_remove", {"paths": ["old"]})))
    agent.decide(result.approvals[0].id, "approve")
    assert set(tree(workspace)) == {
        "people",
        "people/a.txt",
        "people/staff",
        "people/staff/pay.csv",
        "people/staff/.env",
    }
    agent.undo(result.run_id)
    assert tree(workspace) == before


@pytest.mark.parametrize(
    ("step", "said"),
    [
        (call("files_move", moves={"a.txt": "hr/pay.csv"}), "is taken"),
        (call("files_move", moves={"a.txt": "b.txt", "hr/pay.csv": "b.txt"}), "is taken"),
        (call("files_move", moves={"hr": "hr/in"}), "not possible"),
        (call("files_move", moves={"a.txt": "../a.txt"}), "outside"),
        (call("files_move", moves={"hr/.env": "env.txt"}), "hr/.env"),
        (call("files_remove", paths=["a.txt", "hr"]), "hidden .env"),
        (call("files_remove", paths=["."]), "cannot be"),
        (call("files_remove", paths=["a.txt", "b.txt"]), "no b.txt"),
        (call("files_remove", paths=["a.txt", "hr/pay.csv"]), "forbids"),
    ],
)
def test_a_move_or_removal_that_cannot_be_made_whole_is_not_begun(acting, server, workspace, step, said):
    write(workspace / "hr/.env", "A=1")
    before = tree(workspace)
    acting(step, allow=["*"], deny=["files_remove(*.csv)"] * (said == "forbids"))
    assert said in server.results()[0]
    assert tree(workspace) == before


@pytest.mark.parametrize("has_bubblewrap", [True, False])
def test_code_reads_documents(use, workspace, monkeypatch, has_bubblewrap):
    word_file(workspace / "合同.docx", "押金两个月")
    write(workspace / "b.txt", "备注：已经付清全部款项\r\n".encode("gbk"))
    if not has_bubblewrap:
        monkeypatch.setenv("PATH", "")
    code = "for name in ['合同.docx', 'b.txt']:\n    print(documents[name].strip())"
    assert use("python_run", code=code)["stdout"] == "押金两个月\n备注：已经付清全部款项\n"
    assert use("python_run", code="documents['../secret.txt']")["exit_code"] == 1


@pytest.mark.parametrize("system", [0, 3], ids=["as Windows makes it", "as Linux does"])
@pytest.mark.parametrize("tool", ["shell_run", "python_run"])
def test_names_unzipped_from_gbk_are_right(use, workspace, system, tool):
    (entry := zipfile.ZipInfo("aaaaaaaa/bbbbbbbb.txt")).create_system = system
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr(entry, "3280")
    write(Path("a.zip"), Path("a.zip").read_bytes().replace(b"aaaaaaaa/bbbbbbbb", "报销材料/差旅说明".encode("gbk")))
    unpacking = {
        "shell_run": {"command": "unzip -q a.zip"},
        "python_run": {"code": "import shutil\nshutil.unpack_archive('a.zip')"},
    }
    assert use(tool, **unpacking[tool])["exit_code"] == 0
    assert (workspace / "报销材料/差旅说明.txt").read_text() == "3280"


def test_libreoffice_runs_in_the_sandbox(acting, office, workspace):
    word_file(workspace / "a.docx", "Notice")
    assert (
        acting(call("shell_run", command="soffice --headless --convert-to pdf a.docx", timeout=150))[1].status == "ok"
    )
    assert (workspace / "a.pdf").read_bytes().startswith(b"%PDF")


def test_git_reads_a_worktree_and_says_why_not_from_a_subfolder(acting, server, workspace, tmp_path):
    write(workspace / ".env", "A=SECRET")
    commands = "git init -q; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm first"
    subprocess.run(f"{commands}; git worktree add -q ../tree", shell=True, check=True)
    write(tmp_path / "tree/a.txt", "two\n")
    acting(shell("git log -p; git diff"), workspace=tmp_path / "tree")
    shown = json.loads(server.results()[0])["stdout"]
    assert "first" in shown
    assert "-one\n+two" in shown
    assert "SECRET" not in shown
    write(tmp_path / "download/.git", (tmp_path / "tree/.git").read_bytes())
    for folder in (workspace / "hr", tmp_path / "download"):
        acting(shell("git log | cat"), workspace=folder)
        assert "lies outside the workspace" in server.results()[0]
        assert "first" not in server.results()[0]


def test_search_takes_a_regex_enters_dot_folders_and_names_what_it_left_out(use, workspace):
    for name in (".github/ci.yml", "node_modules/x.js", ".venv/pyvenv.cfg"):
        write(workspace / name, "run: pytest -k INV-2041\n" + "a" * 40 + "!")
    assert use("files_search", query=r"INV-\d{4}$", regex=True).splitlines() == [
        ".github/ci.yml:1: run: pytest -k INV-2041",
        "[Left out, unless it is the subdir: .venv/, node_modules/]",
    ]
    for query, said in (("(", "no valid regex"), ("^(a|aa|a?a)+(?=b)\\1$", "too long")):
        with pytest.raises(Exception, match=said):
            use("files_search", query=query, regex=True)


def test_a_querys_rows_go_into_a_sheet_with_their_text_as_text(use, workspace):
    write(workspace / "t.csv", "code,note,day,sum\n0012,=1+1,2027-01-04,2.50\n")
    workbook(workspace / "b.xlsx", {"Old": [[1]]})
    use("sheet_edit", path="b.xlsx", sheet="New", new_sheet=True, sql="FROM t")
    code, note, day, amount = openpyxl.load_workbook("b.xlsx")["New"][2]
    assert (code.value, note.value, note.data_type, day.value.day, amount.value) == ("0012", "=1+1", "s", 4, 2.5)
