"""What one user may read: of the library, of the service, and through the sandbox."""

import os
import threading

import pytest
from scripted_server import call as served_call
from waiting import eventually

from longrein import Agent, ConfigError
from longrein.engine.agent import runner_of
from longrein.engine.asking import Asked
from longrein.engine.stream import Stream
from longrein.machine.sandbox import programs
from longrein.server import create_app
from longrein.service.schedules.timetable import Timetable
from longrein.store.schedules import Job
from longrein.testing import ScriptedModel, call

SECRET = "marmalade"
LOOKS = [
    call("files_list", subdir="."),
    call("files_search", query="marma"),
    call("docs_search", query="name and pay"),
    call("sql_schema"),
    call("sql_query", sql="SELECT * FROM pay"),
    call("files_read", path="pay.csv"),
    call("shell_run", command="grep -Rs , .; mv attachments a2; grep -Rs , a2; echo ran-$((6*7))"),
]


def seen_by(user, *steps, **options):
    model = ScriptedModel(list(steps or LOOKS), "Done.")
    Agent(model, **{"allow": ["*"]} | options).run("Go", user=user)
    return str(model.requests[-1].messages) + model.requests[-1].instructions


@pytest.fixture
def pay(tmp_path):
    (tmp_path / "pay.csv").write_text(f"name,pay\n{SECRET},1\n")
    return tmp_path / "pay.csv"


@pytest.mark.parametrize(("first", "second"), [("ana", "bo"), (None, "bo"), ("ana", None)])
def test_an_attachment_is_its_users_alone(sandbox, pay, first, second):
    Agent(ScriptedModel("Kept.")).run("Keep it", user=first, attachments=[pay])
    assert seen_by(first, *LOOKS[:-1]).count(SECRET) >= 4
    theirs = seen_by(second)
    assert SECRET not in theirs
    assert "pay.csv (" not in theirs
    assert "ran-42" in theirs


def test_it_stays_so_with_another_store_after_a_rename_and_from_the_folder_above(sandbox, pay, workspace, tmp_path):
    (tmp_path / "top/first").mkdir(parents=True)
    Agent(ScriptedModel("Kept."), workspace=tmp_path / "top/first").run("Keep it", user="ana", attachments=[pay])
    (tmp_path / "top/first").rename(tmp_path / "top/second")
    for folder in ("top/second", "top"):
        assert SECRET not in seen_by("bo", workspace=tmp_path / folder, store=":memory:")
        assert SECRET in seen_by("ana", LOOKS[1], workspace=tmp_path / folder, store=":memory:")


def test_a_folder_of_the_owners_that_only_looks_like_a_users_is_shared(workspace):
    (workspace / "attachments/20260101").mkdir(parents=True)
    (workspace / "attachments/20260101/a.txt").write_text(SECRET)
    assert SECRET in seen_by("bo", LOOKS[1])


def test_a_sub_agent_is_held_to_its_parents_user(pay):
    Agent(ScriptedModel("Kept.")).run("Keep it", user="ana", attachments=[pay])
    for user, is_found in (("bo", False), ("ana", True)):
        helper = Agent(inner := ScriptedModel(LOOKS[1], "Done.")).as_tool("helper", "Looks.")
        Agent(ScriptedModel(call("helper", task="Look"), "Done."), tools=[helper]).run("Go", user=user)
        assert (SECRET in str(inner.requests[-1].messages)) == is_found


def test_anothers_attachment_cannot_be_attached_by_its_path(pay, workspace):
    Agent(ScriptedModel("Kept.")).run("Keep it", user="ana", attachments=[pay])
    with pytest.raises(ConfigError, match="not this user's"):
        Agent(ScriptedModel("Read.")).run("Read it", user="bo", attachments=list(workspace.rglob("pay.csv")))


def test_hundreds_of_users_folders_are_covered(sandbox, pay):
    agent = Agent(ScriptedModel(*["Kept."] * 110), tools=[])
    for number in range(110):
        agent.run("Keep it", user=f"user {number}", attachments=[pay])
    theirs = seen_by("bo", LOOKS[-1])
    assert SECRET not in theirs
    assert "ran-42" in theirs


def test_what_is_attached_while_a_command_runs_is_not_seen_by_it(sandbox, pay, workspace):
    def attach():
        eventually((workspace / "begun").exists)
        Agent(ScriptedModel("Kept.")).run("Keep it", user="ana", attachments=[pay])
        (workspace / "attached").touch()

    threading.Thread(target=attach).start()
    command = "touch begun; until [ -e attached ]; do sleep 0.05; done; grep -r , .; echo ran-$((6*7))"
    theirs = seen_by("bo", call("shell_run", command=command))
    assert SECRET not in theirs
    assert "ran-42" in theirs
    hers = seen_by("ana", call("shell_run", command="sed -i s/,1/,2/ attachments/*/pay.csv; grep -r , ."))
    assert f"{SECRET},2" in hers


def test_the_owners_personal_skills_and_scripts_are_theirs_alone(sandbox, tmp_path, monkeypatch):
    (skill := tmp_path / "user/.agents/skills/tax").mkdir(parents=True)
    (skill / "SKILL.md").write_text(f"---\ndescription: Files {SECRET}\n---\nUse {SECRET}.")
    (scripts := tmp_path / "user/bin").mkdir()
    (scripts / "backup").write_text(SECRET)
    monkeypatch.setenv("PATH", f"{scripts}:{os.environ['PATH']}")
    looks = [call("skill_read", name="tax"), call("shell_run", command=f"cat {scripts}/backup")]
    assert seen_by(None, *looks).count(SECRET) == 3
    assert SECRET not in seen_by("bo", *looks)


def as_guest(agent, user):
    runner = runner_of(agent).for_guest(user)
    runner.store.users.add(user, None)
    return Stream(lambda abort, listener: runner.start(Asked("Go", user=user), user, abort, listener)).result


def test_an_application_within_a_system_folder_is_out_of_its_users_sight(sandbox, tmp_path, monkeypatch):
    """The system's folder is also reached through a link, as /usr/lib is through /lib."""
    (app := tmp_path / "system/app").joinpath("workspace").mkdir(parents=True)
    (tmp_path / "alias").symlink_to("system")
    monkeypatch.setattr(programs, "SYSTEM", (*programs.SYSTEM, str(tmp_path / "system"), str(tmp_path / "alias")))
    monkeypatch.setenv("LONGREIN_HOME", str(tmp_path / "system/data"))
    monkeypatch.chdir(app)
    for name in (".env", "main.py", "workspace/own.txt", "../program.txt"):
        (app / name).write_text(f"{SECRET}=1")
    look = call(
        "shell_run", command=f"grep -Rl 'marmalad[e]' {tmp_path}/system {tmp_path}/alias/ | sed 's|.*/||' | sort"
    )
    model = ScriptedModel(call("files_write", path="hers.txt", content=SECRET), "Done.", *[look, "Done."] * 2)
    agent = Agent(model, allow=["*"], store=tmp_path / "system/log.db")
    as_guest(agent, "ana")
    as_guest(agent, "bo")
    assert '"stdout":"program.txt\\nprogram.txt\\n"' in model.requests[-1].messages[-1].text
    agent.run("Go")
    assert '"stdout":"own.txt\\nprogram.txt\\nprogram.txt\\n"' in model.requests[-1].messages[-1].text


def test_a_guest_can_make_no_link_and_still_has_tables_in_python(sandbox):
    steps = [
        call("files_write", path="a.csv", content="n\n20\n22\n"),
        call("shell_run", command="ln -s /etc out"),
        call("python_run", code="int(tables['a'].n.sum())"),
    ]
    agent = Agent(model := ScriptedModel(steps, "Done."), allow=["*"])
    as_guest(agent, "ana")
    linked, summed = (each.text for each in model.requests[-1].messages[-2:])
    assert "cannot make symbolic links" in linked
    assert '"stdout":"42' in summed


def test_the_services_owner_is_not_shown_the_sessions_of_a_programs_users(server):
    server.script(served_call("shell_run", command=SECRET))
    hers = Agent().run(SECRET, user="ana")
    client = create_app(Agent(), token="the-owners-token").test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = "Bearer the-owners-token"
    assert not any(SECRET in client.get(f"/v1/{path}").text for path in ("sessions", "runs", "approvals"))
    assert client.get(f"/v1/sessions/{hers.session_id}").status_code == 404
    assert client.get(f"/v1/runs/{hers.run_id}").status_code == 404


def test_a_workspace_whose_path_looks_like_a_guests_is_nobodys_but_its_owners(tmp_path):
    runner = runner_of(Agent("demo"))
    lookalike = tmp_path / "users" / runner.for_guest("ana").host.workspace.root.relative_to(tmp_path / "home/users")
    lookalike.mkdir(parents=True)
    model = ScriptedModel(call("files_write", path="a.py", content="x"), "Done.")
    agent = Agent(model, workspace=lookalike)
    agent.decide(agent.run("Go", user="ana").approvals[0].id, "approve")
    assert (lookalike / "a.py").exists()


def test_a_schedule_runs_as_its_owner_and_goes_with_them():
    agent, submitted = Agent("demo"), []
    runner = runner_of(agent)
    runner.store.schedules.put(runner.folder, "hers", Job("@every 1s", "UTC", "Greet"), 0, owner="ana")
    Timetable(runner, submitted.append).fire_due()
    assert runner.store.start_of(submitted[0]).user == "ana"
    agent.delete_user("ana")
    assert runner.store.schedules.all(runner.folder) == {}
