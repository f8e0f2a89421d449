"""One suite for both stores: the rules of the log, and the tests of each feature that keeps something in it."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from channels import test_delivery
from cli import test_renaming
from engine import test_children, test_erasure
from guards import test_approvals, test_private_returns, test_undo
from kits import test_memory
from scripted_server import call
from server import test_digest, test_schedules, test_service, test_shares

from longrein import Agent, Limits, SessionBusyError, StoreError, testing
from longrein.core import events as ev
from longrein.engine.assembly import store_location
from longrein.machine.settings import Settings
from longrein.store import migrations
from longrein.store.inbox import Incoming
from longrein.store.log import SqlStore
from longrein.store.outbox import File, Letter
from longrein.store.rows import insert_event
from longrein.testing import ScriptedModel

file, scripts, site, api = test_approvals.file, test_children.scripts, test_digest.site, test_service.api
digest = test_digest.digest
before, changed = test_undo.before, test_undo.changed
ledger, pay, client_of = test_private_returns.ledger, test_erasure.pay, test_shares.client_of

test_approval = test_approvals.test_an_approval_shows_the_diff_is_used_once_and_is_on_record
test_lapsed_approval = test_approvals.test_an_approval_lapses_when_its_run_is_left
test_cost_of_children = test_children.test_children_run_together_with_their_own_context_and_their_cost_is_the_parents
test_early_decision = test_children.test_an_approval_is_decided_while_a_sibling_works
test_cancelled_child = test_children.test_cancel_reaches_a_child
test_undone_files = test_undo.test_file_tools_are_undone
test_redone_files = test_undo.test_an_undo_is_taken_back_with_what_it_set_aside
test_large_files = test_undo.test_a_change_that_could_not_be_undone_is_refused_or_asks
test_order_of_undo = test_undo.test_two_turns_on_one_file_undone_out_of_order_end_in_the_first_bytes
test_private_answers = test_private_returns.test_other_conversations_and_other_users_still_get_the_hosted_model
test_private_copies = test_private_returns.test_copies_that_the_user_makes_are_private_under_any_name
test_forgetting = test_erasure.test_a_note_that_is_forgotten_during_a_run_is_gone_at_its_next_step
test_erasing = test_erasure.test_erasure_leaves_no_word_and_takes_nobody_elses
test_share_of_the_store = test_shares.test_sessions_past_a_share_of_the_disk_are_refused_until_one_is_deleted
test_removed_user = test_shares.test_a_removed_users_runs_stop_and_one_that_waits_does_not_go_on
test_fork = test_undo.test_a_fork_has_the_history_and_then_goes_its_own_way
test_search = test_memory.test_notes_are_found_in_both_languages_whatever_the_query_holds
test_correction = test_memory.test_a_correction_replaces_the_old_note_and_no_other_fact
test_adopted = test_renaming.test_a_renamed_workspace_is_told_where_its_things_are_and_takes_them_over
test_grown = test_digest.test_of_a_file_that_grew_the_model_sees_all_that_is_new_and_nothing_else
test_failed_schedule = test_schedules.test_a_run_that_fails_is_shown_and_tried_again_unless_it_has_acted
robots, test_missed = test_delivery.robots, test_delivery.test_a_missed_time_is_told_and_a_run_by_hand_uses_up_no_time
test_digested = test_digest.test_an_item_that_fails_is_listed_and_tried_again
test_stream = test_service.test_a_run_outlives_its_connection_and_a_stream_resumes_without_gap_or_repeat
test_queue = test_service.test_a_busy_session_a_full_queue_a_repeated_key_and_a_cancel


@pytest.fixture(autouse=True, params=["sqlite", pytest.param("postgres", marks=pytest.mark.fleet)])
def location(request, monkeypatch, workspace):
    if request.param == "postgres":
        monkeypatch.setenv("LONGREIN_DATABASE_URL", request.getfixturevalue("database_url"))
    return store_location(Settings.load())


def started(text="a"):
    return ev.RunStarted(text, Limits(), workspace=".", seq=1, run_id="r", at=1.5)


def test_any_text_comes_back_and_can_be_searched(location):
    store, event = SqlStore(location), started("\0 %s ? ' \\u0000 苏州 😀")
    store.append(store.acquire("s", "."), [event])
    assert store.read("s") == [event]
    assert [each.id for each in store.sessions.listed(".", 9, "苏州")] == ["s"]


def test_an_append_is_all_or_nothing(location):
    store = SqlStore(location)
    with pytest.raises(StoreError):
        store.append(store.acquire("s", "."), [started(), ev.Nudged("same seq", "x", seq=1)])
    assert store.read("s") == []
    assert (store.status_of("r")) is None


def test_many_can_start_on_a_new_store_and_one_gets_the_lease(location):
    def take(_):
        try:
            return SqlStore(location).acquire("s", ".").epoch
        except SessionBusyError:
            return 0

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(take, range(6))) == [0, 0, 0, 0, 0, 1]


def test_a_revoked_lease_cannot_append(location):
    store = SqlStore(location)
    store.append(lease := store.acquire("s", "."), [started()])
    store.revoke("r", 3)
    with pytest.raises(SessionBusyError):
        store.append(lease, [ev.Nudged("late", "x", seq=2)])
    rightful = store.acquire("s", ".")
    store.revoke("r", 2)  # by a worker that was paused, and has woken
    store.append(rightful, [ev.Nudged("fine", "x", seq=2)])


def test_a_session_that_is_deleted_and_named_again_starts_afresh(acting, server, cli):
    agent, _ = acting(request="MARKER", session="s")
    cli("sessions", "delete", "s")
    acting(request="Anew", session="s")
    agent.run("More", session="s")
    assert [m["content"] for m in server.requests[-1]["messages"] if m["role"] == "user"] == ["Anew", "More"]


def test_a_note_is_forgotten_with_those_it_replaced(cli):
    new = cli("memory", "add", "new", "--replaces", cli("memory", "add", "old").out.strip()).out.strip()
    cli("memory", "forget", new)
    assert cli("memory", "--all", "--json").json() == []


def test_a_sqlite_store_is_copied_whole(location, acting, cli, file, tmp_path):
    if "LONGREIN_DATABASE_URL" not in os.environ:
        assert "Set LONGREIN_DATABASE_URL" in cli("copy-store").err
        return
    steps = (
        call("memory_save", text="北京"),
        call("delegate", task="x"),
        test_approvals.EDIT,
        "Ok.",
        call("python_run", code="open('run.sh', 'w')"),
    )
    old, result = acting(*steps, session="s", store=tmp_path / "old.db", allow=["files_edit"])
    assert [cli("copy-store", str(tmp_path / "old.db")).code for _ in range(2)] == [0, 2]
    new = Agent()
    assert new.events("s") == old.events("s")
    assert cli("memory", "search", "北京", "--json").json()[0]["text"] == "北京"
    assert new.decide(result.approvals[0].id, "deny").status == "ok"
    assert new.run("Hi").status == "ok"
    assert new.undo(result.run_id).restored == ("a.txt",)
    assert (file.read_text()) == ("one\n")


def test_a_damaged_event_hides_no_other_session(location, cli):
    for name in ("sound", "broken"):
        Agent(ScriptedModel("Hi.")).run(f"About {name}", session=name)
    with SqlStore(location).database.transaction() as db:
        db.execute("UPDATE events SET body = '{' WHERE body LIKE ?", ("%About broken%",))
    assert {each["id"]: each["status"] for each in cli("sessions", "--json").json()} == {
        "sound": "ok",
        "broken": "damaged",
    }


def test_a_store_of_format_1_is_brought_up_to_date(location, monkeypatch, workspace):
    with monkeypatch.context() as release:
        release.setattr(migrations, "MIGRATIONS", migrations.MIGRATIONS[:1])
        with SqlStore(location).database.transaction() as db:
            db.execute(
                "INSERT INTO sessions (key, id, workspace, used_at) VALUES (900, 'old', ?, 0)", (str(workspace),)
            )
            insert_event(None, db, 900, started())
            reply = '{"type": "model_replied", "model": "m", "usage": {"input_tokens": 7}, "cost": 0.5}'
            db.execute("INSERT INTO events VALUES (900, 2, ?, 0, ?)", (started().run_id, reply))
            db.execute("INSERT INTO notes VALUES (900, 'n', '', NULL, 'session old', 'b', 0, 'Likes tea', 'like tea')")
    agent = Agent(ScriptedModel(testing.call("files_write", path="a.txt", content="a"), "Done."))
    assert agent.events("old")[0] == started()
    assert [each.id for each in agent.sessions()] == ["old"]
    assert [day.cost for day in agent.usage()] == [day.cost for day in agent.usage()] == [0.5]
    assert [note.text for note in SqlStore(location).notes.latest("", 5)] == ["Likes tea"]
    assert agent.undo(agent.run("Go").run_id).removed == ("a.txt",)


def test_a_message_and_a_parcel_are_each_taken_once_and_go_with_their_user(location):
    store, message = SqlStore(location), Incoming("m1", "c", "s", "Hi")
    store.users.add("ana", None)
    store.users.link("telegram:1", "ana")
    store.release(store.acquire("chat", "/w", "ana"))
    store.places.add("chat", ["chat-telegram:c"], speaker="s")
    for _ in range(2):
        store.inbox.put("/w", "bot", "ana", message)
        store.outbox.post("/w", "ana", "m1", "answer", "chat-telegram:c", Letter("Hello", files=(File("a", b"\0"),)))
    [received], [parcel] = store.inbox.open("/w"), store.outbox.first_in_line("/w")
    assert (received.message, store.places.session_of("s"), store.sessions.is_private("chat")) == (
        message,
        "chat",
        False,
    )
    assert store.outbox.claim(parcel).files == (File("a", b"\0"),)
    assert store.outbox.claim(parcel) is None
    store.outbox.end(parcel, "")
    assert [each.state for each in store.outbox.latest("chat-telegram:c", "ana", parcel.posted_at)] == ["sent"]
    store.users.remove("ana")
    store.forget_user("ana")
    assert (store.inbox.open("/w"), store.outbox.about("m1"), store.users.behind("telegram:1")) == ([], [], None)
