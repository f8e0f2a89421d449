"""Schedules with no Temporal: once for each time, whatever the clock does."""

import random
import time
from datetime import datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from scripted_server import call, error
from waiting import eventually

from longrein import Agent, LongreinError
from longrein.core.errors import SessionBusyError
from longrein.engine.agent import runner_of
from longrein.server import create_app
from longrein.service.dispatch.queued import advance
from longrein.service.scheduler import StoredSchedules
from longrein.service.schedules import timetable
from longrein.service.schedules.times import latest_time, next_time
from longrein.service.schedules.timetable import Timetable, trouble_with
from longrein.store.schedules import Job

DAY = 86400


def moment(text):
    return datetime.fromisoformat(text).timestamp()


class Office:
    """A timetable with a clock that is set by hand. Each look is by a new one, as if after a crash."""

    def __init__(self, monkeypatch, agent):
        self.now, self.runner, self.started, self.open = moment("2026-10-23T06:00Z"), runner_of(agent), [], []
        self.store = self.runner.store
        monkeypatch.setattr(time, "time", lambda: self.now)
        monkeypatch.setattr(timetable, "spawn", lambda work: work())
        monkeypatch.setattr(timetable, "_BUSY_SECONDS", 0)

    def add(self, name, *job):
        StoredSchedules(self.store, self.runner.folder).add_schedule(name, Job(*job))

    def look(self, after=0, finish=True):
        self.now += after
        Timetable(self.runner, self.submit).fire_due()
        while finish and self.open:
            advance(self.runner, self.open.pop(), lambda _: None)

    def submit(self, run_id):
        self.open.append(run_id)
        self.started.append((self.store.start_of(run_id).input, self.now))

    def trouble(self, name):
        return trouble_with(self.store.schedules.all(self.runner.folder)[name], self.store)


@pytest.fixture
def office(monkeypatch):
    return Office(monkeypatch, Agent("demo"))


@pytest.mark.parametrize("seed", range(8))
def test_under_any_sleeps_and_jumps_no_time_runs_twice_and_no_schedule_stops(office, seed):
    rng = random.Random(seed)
    lines = ("30 2 * * *", "0 7 * * *", "*/20 * * * *", "15 * * * *", "0 9 * * 1", "@every 45m", "@every 1d")
    jobs = {f"s{n}": Job(line, rng.choice(["Europe/Berlin", "UTC"]), f"s{n}") for n, line in enumerate(lines)}
    for name, job in jobs.items():
        office.add(name, job.cron, job.zone, name)
    true_time = office.now
    for _ in range(60):
        true_time += rng.choice([1, 50, 600, 1500, 3600, 7 * 3600, DAY])
        wrong_by = rng.choice([0] * 6 + [-30, -3600, -3 * DAY, -9000 * DAY, 120, 7200, 400 * DAY])
        office.now = true_time + wrong_by
        office.look(finish=rng.random() < 0.8)
        assert len({office.store.start_of(run).input for run in office.open}) == len(office.open)
    for name, job in jobs.items():
        dues = [due for (due,) in office.store.database.query("SELECT due FROM firings WHERE name = ?", name)]
        assert len(dues) - 1 >= sum(text == name for text, _ in office.started) > 0
        assert len(set(dues)) == len(dues)
        if "every" not in job.cron:
            assert all(next_time(job, due - 1) == due for due in dues)

    office.now = true_time + 3 * 3600  # past every time that a clock slightly ahead has used up
    office.look()
    office.look()
    for name, job in jobs.items():
        office.now = next_time(job, next_time(job, office.now)) + 1
        office.look()
        office.look()
        assert (name, office.now) in office.started


def test_a_time_runs_once_when_the_clock_is_set_back_over_it(office):
    office.add("morning", "0 7 * * *", "UTC", "Greet")
    for step in (3605, 1, -600, 1, 700, 1, -9000 * DAY, 1, 9000 * DAY, 1):
        office.look(step)
    assert len(office.started) == 1
    office.look(DAY)
    assert len(office.started) == 2


def test_an_interval_keeps_its_beat_through_a_wrong_clock(office):
    office.add("weekly", "@every 7d", "UTC", "Greet")
    due = office.now + 7 * DAY
    for step in (-2500 * DAY, 1, 2500 * DAY, 7 * DAY - 2, 1):
        office.look(step)
    assert office.started == [("Greet", due)]


@pytest.mark.parametrize(("line", "count"), [("30 2 * * *", 1), ("0 * * * *", 5)])
def test_the_night_when_the_clocks_go_back(office, line, count):
    office.now = moment("2026-10-25T00:30+02:00")
    office.add("night", line, "Europe/Berlin", "Greet")
    for _ in range(5 * 12):
        office.look(300)
    assert len(office.started) == count


def test_the_next_time_is_never_in_the_first_pass_of_a_repeated_hour():
    job, after = Job("30 2 * * *", "Europe/Berlin"), moment("2026-10-25T02:10+01:00")
    assert datetime.fromtimestamp(next_time(job, after), ZoneInfo(job.zone)).day == 26
    assert latest_time(job, after - 400 * DAY, after) == moment("2026-10-25T02:30+02:00")


def test_missed_times_come_to_one_run_and_none_starts_over_the_last(office):
    office.add("often", "@every 1m", "UTC", "Greet")
    for _ in range(5):
        office.look(DAY, finish=False)
    assert len(office.started) == 1
    for _ in range(3):
        office.look()
    assert len(office.started) == 2


def test_a_run_that_fails_is_shown_and_tried_again_unless_it_has_acted(server, monkeypatch):
    office = Office(monkeypatch, Agent())
    server.script(error(400, "no"), "Fine.", call("files_write", path="a.txt", content="A"), error(400, "late"))
    office.add("morning", "0 7 * * *", "UTC", "Greet")
    office.look(3600)
    office.look()
    assert "failed" in office.trouble("morning")
    office.look(5)
    office.look()
    assert (len(office.started), office.trouble("morning")) == (2, "")
    for step in (DAY, 1, 3600, 3600):
        office.look(step)
    assert len(office.started) == 3
    assert "late" in office.trouble("morning")


def test_digests_that_are_due_together_all_run_and_one_that_fails_is_not_done(office, monkeypatch):
    faults, made = [SessionBusyError("busy"), LongreinError("The feed is down."), KeyError("bug")], []

    def digest(agent, sources, options):
        if faults:
            raise faults.pop(0)
        made.extend(sources)
        return SimpleNamespace(finish=lambda: SimpleNamespace(first_failure="", report=None))

    monkeypatch.setattr("longrein.service.digest.run.DigestRun", digest)
    for name in "ab":
        office.add(name, "0 7 * * *", "UTC", "", (name,))
    office.look(3600)
    office.look()
    assert (made, office.trouble("b")) == ([], "Its last run failed: The feed is down.")
    for _ in range(4):
        office.look(5)
    assert sorted(made) == ["a", "b"]


@pytest.mark.parametrize("damage", ["job = substr(job, 1, 12)", "job = replace(job, 'UTC', 'Mars')", "job = x'ff'"])
def test_a_damaged_schedule_stops_no_other_and_is_told_of(cli, damage):
    agent, submitted = Agent("demo"), []
    runner = runner_of(agent)
    for name in ("broken", "sound"):
        runner.store.schedules.put(runner.folder, name, Job("@daily", "UTC", name), time.time() - DAY)
    with runner.store.database.transaction() as db:
        db.execute(f"UPDATE schedules SET {damage} WHERE name = 'broken'")
    Timetable(runner, submitted.append).fire_due()
    assert [runner.store.start_of(each).input for each in submitted] == ["sound"]
    client = create_app(agent).test_client()
    assert client.get("/healthz").json["status"] == "degraded"
    assert "damaged" in cli("schedule", "--json").json()["broken"]["problem"]
    assert cli("schedule", "remove", "broken").code == 0
    assert client.get("/healthz").json == {"status": "ok"}


def test_the_latest_session_is_the_last_used_whatever_the_clock_said(office):
    agent = Agent("demo")
    agent.run("Hi", session="ahead")
    office.now -= 365 * DAY
    for session in ("first", "second", "ahead", "first"):
        agent.run("Hi", session=session)
        assert office.store.sessions.latest(office.runner.folder) == session


def test_a_schedule_runs_under_plain_serve(server, serve, cli):
    server.script(then="Good morning.")
    service = serve()
    assert "no cron line" in cli("schedule", "add", "wrong", "61 * * * *", "Greet").err
    assert cli("schedule", "add", "greeting", "@every 1s", "Greet").code == 0
    eventually(lambda: "ok" in [each["status"] for each in service.http.get("/v1/runs").json()["runs"]])
    assert server.requests[0]["messages"][1]["content"] == "Greet"


def test_two_workspaces_of_one_store_each_run_a_schedule_of_the_same_name(tmp_path):
    submitted = []
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        runner = runner_of(Agent("demo", workspace=tmp_path / name))
        runner.store.schedules.put(runner.folder, "daily", Job("0 9 * * *", "UTC", "Greet"), time.time() - 86400)
        Timetable(runner, submitted.append).fire_due()
    assert len(set(submitted)) == 2


def test_a_new_schedule_is_in_the_machines_zone_and_says_so(cli):
    added = cli("schedule", "add", "morning", "0 7 * * *", "Greet", env={"TZ": "Asia/Kathmandu"})
    assert "Asia/Kathmandu" in added.err
    assert " 07:00" in added.err
    assert cli("schedule", "list", "--json").json()["morning"]["zone"] == "Asia/Kathmandu"
    assert "Etc/GMT-8" in cli("schedule", "add", "fixed", "0 7 * * *", "Greet", env={"TZ": "CST-8"}).err
    assert "--zone" in cli("schedule", "add", "other", "0 7 * * *", "Greet", env={"TZ": "IST-5:30"}).err
