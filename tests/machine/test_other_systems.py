"""What can be tried on Linux of the code for Windows and macOS. `tests/windows` has the rest of Windows's."""

import os
import subprocess
from pathlib import Path

import office_files
import pytest
from scripted_server import call

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.machine.boundary import Boundary
from longrein.machine.sandbox import bubblewrap, choice, seatbelt, trial
from longrein.machine.sandbox.covers import Sight
from longrein.machine.system import spelling, system
from longrein.machine.workspace import Workspace


@pytest.mark.parametrize(
    "path",
    [
        "NUL",
        "a/Con.txt",
        "com1 .log",
        "LPT²",
        "a.txt:x",
        ".env::$DATA",
        "a:x",
        r"\\host\share\a",
        "//./pipe/a",
        r"\??\C",
    ],
)
def test_windows_names_that_are_no_plain_file(path):
    assert spelling.is_no_plain_file(path, r"C:\work")


@pytest.mark.parametrize("path", ["console.txt", "com10", r"C:\work\a.txt", "null/报表：三月.xlsx", r"\\NAS\Team\x\a"])
def test_windows_names_that_are(path):
    assert not spelling.is_no_plain_file(path, r"\\nas\team\x")


def test_a_name_is_spelled_as_it_is_stored(workspace, monkeypatch):
    (workspace / "Reports").mkdir()
    (workspace / "Reports/Cafe\u0301.txt").touch()
    given, stored = f"{workspace}/REPORTS/caf\xe9.TXT", f"{workspace}/Reports/Cafe\u0301.txt"
    assert spelling.as_stored(given) == given  # here they are different files
    lstat = os.lstat
    monkeypatch.setattr(
        os, "lstat", lambda path: lstat(path.replace("REPORTS", "Reports").replace("caf\xe9.TXT", "Cafe\u0301.txt"))
    )
    assert spelling.as_stored(given) == stored
    assert spelling.as_stored(f"{workspace}/REPORTS/New.txt") == f"{workspace}/Reports/New.txt"


@pytest.mark.parametrize("name", ["OWN/config.toml", "own", "Own-wal"])
def test_longreins_own_files_are_kept_out_by_any_spelling(workspace, name):
    with pytest.raises(ToolError):
        Workspace(workspace, boundary=Boundary(hidden=(workspace / "Own",))).locate(name)


def test_a_document_is_read_where_no_link_can_be_made(use, workspace, monkeypatch):
    def refuse(*_):
        raise OSError(22, "A required privilege is not held by the client")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    office_files.word_file(workspace / "a.docx", "The deposit is 4,300.")
    assert "4,300" in use("files_read", path="a.docx")


def test_a_file_in_the_cloud_is_fetched_only_when_it_is_named(use, workspace, monkeypatch):
    (workspace / "far.csv").write_text("walrus\n1\n2\n")
    (workspace / "near.csv").write_text("seal\n1\n")
    away = {"far.csv"}
    monkeypatch.setattr(system, "is_in_the_cloud", lambda path: Path(path).name in away)
    for said in (use("files_search", query="walrus"), use("docs_search", query="walrus"), use("sql_schema")):
        assert "only in the cloud" in str(said)
        assert "far.csv:1" not in str(said)
    assert use("sql_query", sql="SELECT sum(walrus) FROM far")["rows"] == [[3]]
    away.clear()
    assert "only in the cloud" not in (said := str(use("docs_search", query="walrus")))
    assert "far.csv" in said


def test_the_trial_passes_a_sandbox_that_holds(sandbox, tmp_path):
    def run(command, sight, abort):
        return bubblewrap.run_confined(command, sight, tmp_path, abort, None, None)

    assert trial.failure(run) is None


@pytest.fixture
def sandbox_exec(tmp_path, monkeypatch):
    """Puts a script in Seatbelt's place. It gets the profile, and the command after that."""

    def install(script):
        (program := tmp_path / "sandbox-exec").write_text(f"#!/bin/bash\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setattr(seatbelt, "PROGRAM", str(program))
        monkeypatch.setattr(choice, "HAS_SEATBELT", True)

    return install


IGNORING = 'shift 2; while [[ $1 == -D* ]]; do shift; done; exec "$@"'


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (
            IGNORING,
            "read a hidden file, changed a hidden file, wrote outside the workspace, reached another process, "
            "reached the network",
        ),
        ("echo unbound variable; exit 65", "Python does not run in it: unbound variable"),
    ],
)
def test_where_seatbelt_fails_its_test_every_command_asks(sandbox_exec, acting, script, cause):
    sandbox_exec(script)
    [approval] = acting(call("shell_run", command="echo hi"), allow=["shell_run"])[1].approvals
    assert "UNCONFINED" in approval.title
    assert cause in approval.title


def test_seatbelts_last_rule_for_each_path_is_the_right_one(sandbox_exec, workspace, tmp_path):
    odd = 'a") (allow default) ("'
    for name in (f"{odd}/.env", ".git/objects/x", "own/store.db", "notes.txt"):
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).touch()
    sandbox_exec(f'printf "%s\\0" "$@" >{tmp_path}/given')
    sight = Sight(Workspace(workspace, boundary=Boundary(hidden=(workspace / "own",))), True)
    seatbelt.run_confined(["true"], sight, tmp_path, Abort(), None, None)
    _, profile, *given = (tmp_path / "given").read_text().split("\0")
    paths = dict(each[2:].split("=", 1) for each in given if each.startswith("-D"))
    rules = [(line, paths[line.split('"')[1]]) for line in profile.splitlines() if "(param" in line]

    def ruling(path, operation):
        fitting = [line for line, under in rules if operation in line and path.is_relative_to(under)]
        return fitting[-1].split()[0][1:] if fitting else "deny"

    assert odd not in profile
    assert profile.count("(") == profile.count(")")
    for path in (workspace / odd / ".env", workspace / ".git/config", workspace / "own/store.db", tmp_path / "given"):
        assert ruling(path, "file-read*") == ruling(path, "file-write*") == "deny"
    assert ruling(workspace / "notes.txt", "file-write*") == ruling(Path("/usr/bin/env"), "file-read*") == "allow"
    assert ruling(Path("/usr/bin/env"), "file-write*") == "deny"
    assert str(workspace / odd) in [under for line, under in rules if "deny file-write-unlink" in line]


def test_a_sandbox_that_was_slow_once_is_tried_again(sandbox, monkeypatch):
    def slow(command, **options):
        raise subprocess.TimeoutExpired(command, 20)

    bubblewrap._trial.cache_clear()
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "run", slow)
        assert "in time" in bubblewrap.problem()
    assert bubblewrap.problem() is None
