"""A workspace that has been renamed."""

from scripted_server import call

from longrein import Agent
from longrein.engine.agent import runner_of


def test_a_renamed_workspace_is_told_where_its_things_are_and_takes_them_over(
    acting, cli, server, workspace, monkeypatch
):
    cli("memory", "add", "Invoices are paid on Fridays")
    cli("schedule", "add", "morning", "@daily", "What is new?")
    agent, first = acting(call("files_write", path="a.txt", content="A"))
    guests = runner_of(agent).for_guest("ana").host.workspace.root
    (guests / "hers.txt").write_text("Hers")
    monkeypatch.chdir(renamed := workspace.rename(workspace.with_name("账 目")))

    way = f"longrein adopt {workspace}"
    assert all(way in cli(command, "list").err for command in ("memory", "schedule", "sessions"))
    assert way in str(acting()[1].warnings)
    assert "Fridays" not in str(server.requests[-1])

    assert cli("adopt", "elsewhere").code == 2
    assert cli("adopt", str(workspace)).code == 0
    listed = [cli(command, "list") for command in ("memory", "schedule", "sessions")]
    assert [word in each.out for word, each in zip(("Fridays", "morning", first.session_id), listed, strict=True)] == [
        True
    ] * 3
    assert not any(each.err for each in listed)
    assert cli("undo").code == 0
    assert not (renamed / "a.txt").exists()
    assert (runner_of(Agent()).for_guest("ana").host.workspace.root / "hers.txt").read_text() == "Hers"


def test_a_folder_that_was_in_use_beside_this_one_is_not_taken_for_it(cli, tmp_path):
    (other := tmp_path / "other").mkdir()
    cli("memory", "add", "Here")
    cli("memory", "add", "There", "-w", str(other))
    other.rmdir()
    assert cli("memory").err == ""
