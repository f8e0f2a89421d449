import os
from pathlib import Path

import pytest
from scripted_server import call


@pytest.fixture(autouse=True)
def history(acting, workspace, tmp_path):
    (workspace / "a.txt").write_text("MARKER in a file")
    (tmp_path / "other").mkdir()
    edit = call("files_write", path="a.txt", content="new")
    for step, request, session, folder in (
        (edit, "北京的 MARKER 100% 天气", "first", workspace),
        ("Fine.", "Hello \x1b[31mthere", "second", workspace),
        ("Fine.", "Elsewhere", "third", tmp_path / "other"),
    ):
        acting(step, request=request, session=session, workspace=folder, allow=["*"])[0].close()


def ids(done):
    return [each["id"] for each in done.json()]


def test_sessions_are_listed_newest_first(cli):
    assert ids(cli("sessions", "--json")) == ["second", "first"]
    assert ids(cli("sessions", "--json", "--all", "--limit", "1")) == ["third"]
    assert cli("sessions").out.splitlines()[0].endswith("ok         Hello there")


@pytest.mark.parametrize(
    ("text", "found"), [("北京", ["first"]), ("FINE", ["second"]), ("%", ["first"]), ("' OR 1", [])]
)
def test_a_search_takes_its_text_literally(cli, text, found):
    assert ids(cli("sessions", "search", text, "--json")) == found


def test_an_export_is_markdown_or_the_whole_log(cli):
    assert "## You\n\n北京的" in cli("sessions", "export", "first").out
    exported = cli("sessions", "export", "first", "--json")
    assert "北京的" in exported.out
    events = exported.json()["events"]
    assert [each["seq"] for each in events] == list(range(1, len(events) + 1))


def test_a_deleted_session_leaves_no_text_behind(cli):
    assert cli("sessions", "delete", "first", "absent").code == 2
    assert ids(cli("sessions", "--json")) == ["second", "first"]
    cli("sessions", "delete", "first")
    assert ids(cli("sessions", "--json")) == ["second"]
    assert not any(b"MARKER" in file.read_bytes() for file in Path(os.environ["LONGREIN_HOME"]).iterdir())


def test_options_may_stand_before_or_after_a_commands_name(cli, workspace):
    cli("-m", "demo", "--session", "list", "What is 3+5?")
    orders = ["sessions --json", "--json sessions list", "sessions --limit 1 --json search 3+5", "-w . sessions --json"]
    assert [cli(*words.split()).json()[0]["id"] for words in orders] == ["list"] * 4
    assert "Usage: longrein sessions export [OPTIONS] ID" in cli("sessions", "export", "-h").out
    assert cli("sessions", "--", "search", "-5").code == 0
    assert cli("sessions", "lits").err.startswith("error: No such command 'lits'.")
    assert (refused := cli("sessions", "-m", "demo")).code == 2, refused.err
