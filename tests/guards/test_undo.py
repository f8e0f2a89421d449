"""Undo puts back every byte, and overwrites nothing of the user's."""

import os

import pytest
from scripted_server import call

from longrein import UndoError
from longrein.guards.undo import copies, entries, snapshots
from longrein.machine.sandbox import bubblewrap


def tree(root):
    def content(path):
        return os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes()

    return {path: (content(path), path.lstat().st_mode) for path in root.rglob("*")}


@pytest.fixture
def before(workspace):
    (workspace / "docs/empty").mkdir(parents=True)
    (workspace / "a.txt").write_bytes("城市\r\none\r\n".encode("gbk"))
    (workspace / "docs/photo.bin").write_bytes(bytes(range(256)))
    (workspace / "docs/run.sh").write_text("true")
    (workspace / "docs/run.sh").chmod(0o755)
    (workspace / os.fsdecode(b"\xbf\xe2%41.txt")).write_text("a name in GBK")
    (workspace / "link").symlink_to("a.txt")
    return tree(workspace)


@pytest.fixture
def changed(acting):
    def run(*steps, **options):
        agent, result = acting(*steps, allow=["*"], **options)
        assert all(each.ok for each in result.tool_calls)
        return lambda **force: agent.undo(result.run_id, **force)

    return run


EDIT = call("files_edit", path="a.txt", old="one", new="two")


def test_file_tools_are_undone(changed, before, workspace):
    undo = changed(EDIT, call("files_write", path="a.txt", content="x"), call("files_write", path="n/e/w", content="y"))
    done = undo()
    assert done.restored == ("a.txt",)
    assert done.removed == ("n", "n/e", "n/e/w")
    assert tree(workspace) == before
    assert undo().restored == ()


@pytest.mark.parametrize(
    "command",
    [
        "rm -r *",
        "ln a.txt hard; echo more >> hard; cp -al docs backup; chmod 600 backup/run.sh",
        "mv docs papers; echo more >> a.txt",
        "chmod 600 docs/run.sh; chmod 500 docs; ln -sfn docs link",
        "rm -r docs; echo file > docs; rm a.txt; mkdir a.txt; touch a.txt/inner",
        "rm -r docs; ln -s .. docs",
        "cp -p a.txt /tmp/t; sed -i s/one/two/ a.txt; touch -r /tmp/t a.txt",
    ],
)
def test_whatever_a_command_did_is_undone(sandbox, changed, before, workspace, command):
    beside = sorted(os.listdir(workspace.parent))
    undo = changed(call("shell_run", command=command))
    assert tree(workspace) != before
    undo()
    assert tree(workspace) == before
    assert sorted(set(os.listdir(workspace.parent)) - {"home"}) == beside


def test_python_in_monty_is_undone(changed, before, workspace, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert changed(call("python_run", code="open('a.txt', 'w').write('gone')"))().restored == ("a.txt",)
    assert tree(workspace) == before


def test_the_users_later_change_is_never_lost(changed, before, workspace):
    undo = changed(EDIT, call("files_write", path="new.txt", content="x"))
    (workspace / "a.txt").write_text("mine")
    mine = tree(workspace)
    with pytest.raises(UndoError, match=r"you have changed a\.txt"):
        undo()
    assert tree(workspace) == mine
    assert undo(force=True).set_aside == ("a.txt.before-undo",)
    assert (workspace / "a.txt.before-undo").read_text() == "mine"
    (workspace / "a.txt.before-undo").unlink()
    assert tree(workspace) == before


def test_a_version_that_is_set_aside_is_not_written_over_by_an_earlier_one(acting, before, workspace):
    agent, result = acting(EDIT, allow=["*"])
    (workspace / "a.txt").write_text("first")
    agent.undo(result.run_id, force=True)
    agent.redo(result.run_id)
    (workspace / "a.txt").write_text("second")
    [aside] = agent.undo(result.run_id, force=True).set_aside
    assert (workspace / aside).read_text() == "second"
    assert (workspace / "a.txt.before-undo").read_text() == "first"


def test_a_new_folder_stays_if_the_user_has_put_something_in_it(changed, workspace):
    undo = changed(call("files_write", path="out/report.md", content="x"))
    (workspace / "out/mine.txt").write_text("mine")
    assert undo().removed == ("out/report.md",)
    assert os.listdir(workspace / "out") == ["mine.txt"]


@pytest.mark.parametrize("watched", [True, False])
@pytest.mark.parametrize(
    "commands",
    [
        ["cat big big > packed; rm big"],
        ["printf z | dd of=big conv=notrunc"],
        ["cp -p big /tmp/t; sed -i s/x/y/ big; touch -r /tmp/t big"],
        ["cp -p big /tmp/t; sed -i s/x/y/ big; sleep 0.3; touch -r /tmp/t big"],
        ["mv big moved; echo more >> moved"],
        ["mv big moved", "rm moved"],
        ["ln big hard; echo more >> hard"],
        ["mv big t; mv other big; mv t other"],
        ["rm other", "mv big other"],
        ["mkdir node_modules; mv big node_modules/; rm -r node_modules"],
    ],
)
def test_a_change_to_a_large_file_is_undone_and_redone(sandbox, acting, workspace, monkeypatch, commands, watched):
    monkeypatch.setattr(entries, "MAX_FILE_BYTES", 10)
    monkeypatch.setattr(copies, "_PART_BYTES", 4)
    monkeypatch.setattr(bubblewrap, "_can_watch", lambda program: watched)
    (workspace / "big").write_text("x" * 11)
    (workspace / "other").write_text("o" * 12)
    before = tree(workspace)
    agent, result = acting(*(call("shell_run", command=each) for each in commands), allow=["*"])
    after = tree(workspace)
    assert after != before
    for _ in range(2):
        done = agent.undo(result.run_id)
        assert {path: each for path, each in tree(workspace).items() if "before-undo" not in path.name} == before
        assert not (watched and done.set_aside)
        agent.redo(result.run_id)
        assert tree(workspace) == after


def test_a_change_that_could_not_be_undone_is_refused_or_asks(sandbox, acting, server, workspace, monkeypatch):
    monkeypatch.setattr(entries, "MAX_FILE_BYTES", 10)
    monkeypatch.setattr(snapshots, "MAX_CALL_BYTES", 20)
    (workspace / "huge").write_text("x" * 21)
    agent, result = acting(call("shell_run", command="rm huge; : > huge; mv huge moved; echo y > moved"), allow=["*"])
    assert (workspace / "moved").read_text() == "x" * 21
    assert "Left as it was, since undo could not keep a copy: huge, moved" in server.results()[0]
    agent.undo(result.run_id)
    assert os.listdir(workspace) == ["huge"]
    monkeypatch.setattr(bubblewrap, "_can_watch", lambda program: False)
    [approval] = acting(call("shell_run", command="rm huge"), allow=["*"])[1].approvals
    assert "no copy of these large files: huge" in approval.title


def test_an_undo_is_taken_back_with_what_it_set_aside(acting, server, before, workspace, cli):
    agent, result = acting(EDIT, call("files_write", path="new/b.txt", content="x"), allow=["*"], session="s")
    assert cli("redo").code == 2
    (workspace / "a.txt").write_text("mine")
    mine = tree(workspace)
    agent.undo(result.run_id, force=True)
    assert "Restored new/b.txt" in cli("redo").out
    assert tree(workspace) == mine
    acting(session="s")
    assert "in place again" in str(server.requests[-1])
    assert cli("undo").code == 0
    (workspace / "a.txt").write_text("mine again")
    with pytest.raises(UndoError, match=r"you have changed a\.txt"):
        agent.redo(result.run_id)


@pytest.mark.parametrize("second", ["three", "one"])
@pytest.mark.parametrize("force", [False, True])
def test_two_turns_on_one_file_undone_out_of_order_end_in_the_first_bytes(acting, before, workspace, second, force):
    agent, first = acting(EDIT, allow=["*"])
    _, later = acting(call("files_edit", path="a.txt", old="two", new=second), allow=["*"])
    with pytest.raises(UndoError, match=f"a later turn has changed a.txt too. First undo run {later.run_id}"):
        agent.undo(first.run_id)
    for result in (first, later) if force else (later, first):
        agent.undo(result.run_id, force=force)
    assert (workspace / "a.txt").read_bytes() == before[workspace / "a.txt"][0]


@pytest.mark.parametrize("watched", [True, False])
def test_what_has_no_copy_is_moved_back_with_its_folder(sandbox, changed, workspace, monkeypatch, watched):
    monkeypatch.setattr(entries, "MAX_FILE_BYTES", 10)
    monkeypatch.setattr(bubblewrap, "_can_watch", lambda program: watched)
    for name in ("proj/.git/objects/ab", "proj/node_modules/left/index.js", "proj/.env", "proj/src/a.txt"):
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(name[-5:])
    (workspace / "proj/film.mp4").write_text("x" * 11)
    before = tree(workspace)
    done = changed(call("shell_run", command="mkdir attic; mv proj old"), call("shell_run", command="mv old attic/"))()
    assert done.lost == ()
    assert tree(workspace) == before


def test_the_model_is_told_of_an_undo(changed, acting, server, before):
    changed(EDIT, session="s")()
    acting(session="s")
    assert "undid your changes to these files, which are now as they were before: a.txt" in str(server.requests[-1])


def test_the_command_undoes_one_run_after_another(cli, changed, acting, before, workspace):
    changed(EDIT)
    changed(call("files_edit", path="a.txt", old="two", new="three"))
    acting(call("files_read", path="a.txt"))
    assert [cli("undo").out for _ in range(2)] == ["Restored a.txt\n"] * 2
    assert tree(workspace) == before
    assert cli("undo").code == 2


def test_a_fork_has_the_history_and_then_goes_its_own_way(acting, server):
    agent, _ = acting(request="First", session="s")
    fork = agent.fork("s")
    agent.run("Left", session="s")
    agent.run("Right", session=fork)
    assert [m["content"] for m in server.requests[-1]["messages"] if m["role"] == "user"] == ["First", "Right"]
