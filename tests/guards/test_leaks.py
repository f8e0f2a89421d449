"""Private and hidden files reach no remote model, by any way round. Keys reach no model or log, and damage nothing."""

import os
import random
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longrein import Agent
from longrein.core.events import ModelReplied
from longrein.core.messages import ToolCall
from longrein.machine.secrets import MASK, Secrets
from longrein.testing import ScriptedModel, call

MARKER = "MARKER7391"
PRIVATE = ["docs/hr", "pay.csv"]
KEY = "sk-9f8e7d6c5b4a39281706f5e4d3c2b1a0"


class RemoteModel(ScriptedModel):
    is_local = False


def told(model):
    return "".join(request.instructions + str(request.messages) for request in model.requests)


def run_with(model, **options):
    with Agent(model, allow=["*"], **{"private": PRIVATE} | options) as agent:
        return agent.run("Go")


def git(*commands):
    for command in commands:
        subprocess.run(
            f"git -c user.name=a -c user.email=a@example.com {command}", shell=True, check=True, capture_output=True
        )


@pytest.fixture
def office(sandbox, workspace):
    """The marker is in private and hidden files, in their past, under an earlier name, and in a staged file."""
    files = {"docs/hr/a.txt": f"pay {MARKER}\n", "wages.csv": f"name,pay\n{MARKER},1\n", ".env": f"A={MARKER}\n"}
    files |= {"gone.pem": f"key {MARKER}\n", "docs/open.txt": "pay day\n", "open.csv": "name,pay\nnone,0\n"}
    (workspace / "docs/hr").mkdir(parents=True)
    for name, text in files.items():
        (workspace / name).write_text(text)
    git("init -q", "add .", "commit -m first", "mv wages.csv pay.csv", "rm gone.pem", "commit -m second", "gc")
    (workspace / "pay.csv").write_text(f"name,pay\n{MARKER},2\n")
    git("commit -am third")
    (workspace / "docs/hr/staged.txt").write_text(f"staged {MARKER}\n")
    git("add .", "reset")
    (workspace / "docs/open.txt").write_text("pay day is Friday\n")


COMMANDS = [
    *("git diff", "git log -p --all", "git show HEAD~2", "git show HEAD:pay.csv", "git grep -h -e pay -e A= HEAD~2"),
    *("git cat-file --batch-all-objects --batch | grep -a .", "git archive HEAD~2 | tar x -C /tmp; grep -r . /tmp"),
    *(
        "git clone -q . copy; grep -r . copy/*",
        "git show HEAD~2:wages.csv > shown.txt",
        "cp -r .git kept; git --git-dir=kept log -p",
    ),
    *("mv docs documents", "mv docs/hr staff", "mv pay.csv moved.csv", "mv .env env.txt", "mkdir in; mv * in"),
    *(
        "cp -r docs copy",
        "cp pay.csv out.csv",
        "cat .env > env.txt",
        "ln pay.csv hard.csv",
        "ln -s docs/hr/a.txt soft.txt",
    ),
    *(
        "tar cf all.tar docs pay.csv",
        "sort pay.csv > t; mv t out.csv",
        "mkdir -p d/e; cp docs/hr/* d/e; mv d f",
        "mv out.csv last.csv",
    ),
]
MOVES = [
    *(call("shell_run", command=command) for command in COMMANDS),
    call("python_run", code="import os\nos.rename('docs', 'papers')"),
    call("python_run", code="open('out.txt', 'w').write(open('pay.csv').read())"),
    call("sql_export", sql="SELECT * FROM pay", path="out.csv"),
    call("sql_export", sql="SELECT * FROM pay", path="out/sheet.xlsx"),
]
LOOKS = [
    call("shell_run", command="grep -Rah --exclude-dir=.git -e pay -e A= -e , ."),
    call("files_search", query="7391"),
    call("docs_search", query="name pay"),
    call("sql_schema"),
    call("sql_query", sql="SELECT * FROM out"),
    *(call("files_read", path=name) for name in ("out.csv", "out.txt", "soft.txt", "sheet.xlsx", "a.txt", "said.txt")),
    call("files_edit", path="out.csv", old="MARK", new="x"),
]


def test_no_move_of_a_remote_model_shows_it_the_marker(office):
    model = RemoteModel(MOVES, LOOKS, "Done.")
    assert run_with(model).status == "ok"
    assert "pay day is Friday" in told(model)
    assert MARKER not in told(model)


@pytest.mark.parametrize("seed", range(int(os.environ.get("LEAK_SEEDS", "4"))))
def test_what_a_private_session_makes_of_the_marker_stays_from_a_remote_model(office, seed):
    choose = random.Random(seed).sample
    said = call("files_write", path="said.txt", content=f"pay {MARKER}")
    local = ScriptedModel(call("files_read", path="pay.csv"), [said, *choose(MOVES, 8)], "Done.")
    run_with(local)
    assert MARKER in told(local)
    remote = RemoteModel(choose(MOVES, 5), LOOKS, "Done.")
    assert run_with(remote).status == "ok"
    assert MARKER not in told(remote)


def test_git_still_shows_the_history_of_the_other_files(office):
    model = RemoteModel(call("shell_run", command="git diff && git log -p"), "Done.")
    run_with(model)
    assert '"exit_code":0' in told(model)
    assert "+pay day is Friday" in told(model)
    assert "+none,0" in told(model)
    git("commit -am fourth")
    run_with(later := RemoteModel(call("shell_run", command="git show"), "Done."))
    assert "+pay day is Friday" in told(later)


def test_an_export_of_a_private_table_is_private_until_it_is_undone(workspace):
    (workspace / "pay.csv").write_text(f"name,pay\n{MARKER},1\n")
    result = run_with(ScriptedModel(call("sql_export", sql="SELECT * FROM pay", path="out.csv"), "Done."))
    assert result.warnings == ("Written with private data in view, and so private too: out.csv.",)
    read = call("files_read", path="out.csv")
    assert not run_with(RemoteModel(read, "Done."), private=["p*.csv"]).tool_calls[0].ok
    assert run_with(RemoteModel(read, "Done."), private=[]).tool_calls[0].ok
    Agent("demo").undo(result.run_id)
    (workspace / "out.csv").write_text("the user's own")
    assert run_with(RemoteModel(read, "Done.")).tool_calls[0].ok


def test_thousands_of_private_files_are_covered(sandbox, workspace):
    for number in range(3100):
        (workspace / f"{number}.ledger").write_text(MARKER)
    model = RemoteModel(
        call(
            "shell_run",
            command="cat *.ledger; umount 1.ledger; echo x > 1.ledger; cat 1.ledger; echo ran-$((6*7)) | tee new.txt",
        ),
        "Done.",
    )
    result = run_with(model, private=["*.ledger"])
    assert "ran-42" in told(model)
    assert MARKER not in told(model)
    assert (workspace / "1.ledger").read_text() == MARKER
    assert Agent("demo").undo(result.run_id).removed == ("new.txt",)


def test_a_password_that_is_an_ordinary_word_is_masked_only_in_its_address(workspace, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://postgres:postgres@localhost/app")
    (workspace / "a.txt").write_text("image: postgres:16\npostgresql://postgres:postgres@localhost/app\n")
    run_with(model := RemoteModel(call("files_read", path="a.txt"), "Done."))
    assert "image: postgres:16" in told(model)
    assert ":postgres@" not in told(model)


def test_a_key_in_a_call_is_written_as_it_is_even_after_an_approval_elsewhere(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", KEY)
    content = f"{MASK} is not {KEY}"
    waiting = Agent(RemoteModel(call("files_write", path="a.txt", content=content)), ask=["files_write"]).run("Go")
    assert KEY not in str(waiting)
    with Agent(model := RemoteModel("Done."), ask=["files_write"]) as later:
        later.decide(waiting.approvals[0].id, "approve")
        assert KEY not in str(later.events(waiting.session_id))
    assert (workspace / "a.txt").read_text() == content
    assert KEY not in told(model)


def test_a_call_whose_key_has_left_the_settings_does_not_run(workspace, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", KEY)
    waiting = Agent(RemoteModel(call("files_write", path="a.txt", content=KEY)), ask=["files_write"]).run("Go")
    monkeypatch.delenv("MY_API_KEY")
    Agent(model := RemoteModel("Done.")).decide(waiting.approvals[0].id, "approve")
    assert "no longer in the settings" in told(model)
    assert not (workspace / "a.txt").exists()


def test_paths_that_hold_a_password_are_written_and_undone(workspace, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://app:cancelled@localhost/shop")
    (workspace / "cancelled").mkdir()
    agent = Agent(RemoteModel(call("files_write", path="cancelled.txt", content="x"), "Done."), workspace="cancelled")
    assert agent.undo(agent.run("Go").run_id).removed == ("cancelled.txt",)


def test_a_key_that_an_error_cuts_short_reaches_neither_the_model_nor_the_audit(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", KEY)
    (workspace / "calls.csv").write_text(f"id,header\n1,Bearer {KEY}\n")
    queries = [call("sql_query", sql=sql) for sql in ("SELECT header::INT FROM calls", f"SELECT '{KEY}' FROM calls")]
    run_with(model := RemoteModel(call("sql_schema"), *queries, "Done."))
    assert KEY[:8] not in told(model)
    assert KEY[:8] not in (tmp_path / "home/sql-audit.jsonl").read_text()


@given(st.integers(8, len(KEY) - 8))
def test_both_halves_of_a_cut_key_are_masked(at):
    assert Secrets([KEY]).redact(f"a {KEY[:at]}… b …{KEY[at:]} c") == f"a {MASK}… b …{MASK} c"


@given(
    st.recursive(
        st.lists(st.sampled_from([KEY, MASK, "x", "[", KEY[:12]])).map("".join),
        lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from([KEY, "a"]), inner),
        max_leaves=8,
    )
)
def test_any_arguments_come_back_from_the_log_as_they_were(value):
    secrets, made = Secrets([KEY]), ToolCall("any", {"value": value})
    [logged] = secrets.event(ModelReplied("any", calls=(made,))).calls
    assert KEY not in str(logged)
    assert secrets.revealed(logged) == made
