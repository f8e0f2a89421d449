"""An extraction whose pieces are queued for workers, when those are gone or the run is cancelled."""

import pytest
from clerk import clerk, invoices
from msgspec.structs import replace
from scripted_server import call

from longrein import Agent, Stream
from longrein.core.abort import Suspended
from longrein.engine.asking import Asked
from longrein.engine.assembly import assemble
from longrein.engine.extraction import extracting
from longrein.engine.spec import Spec
from longrein.service.dispatch.drain import Draining
from longrein.service.fleet import pieces
from longrein.tools.registry import Registry


@pytest.fixture
def start(workspace, server):
    invoices(workspace / "in", 20)
    server.script(then=clerk)

    def started(submit, **spec):
        runner, rows = replace(assemble(Spec(**spec)), fleet=pieces.Workers(submit)), []
        arguments = {"paths": ["in"], "fields": ["seller"]}
        return Stream(extracting(runner, arguments, Asked("Extract"), None, False, rows.extend)), rows, runner.store

    return started


def test_with_no_worker_it_reads_the_files_itself_and_no_private_one_was_queued(start, monkeypatch):
    monkeypatch.setattr(pieces, "PATIENCE_SECONDS", 0.3)
    queued = []
    stream, rows, store = start(queued.append, private=["in/7.txt"])
    assert stream.result.status == "ok"
    assert [row.cells["seller"].value for row in rows] == [f"Firm {number}" for number in range(1, 21)]
    assert queued and "in/7.txt" not in [store.start_of(run_id).input for run_id in queued]


def test_a_cancel_takes_back_what_was_queued(start, server):
    queued = []
    stream, _, store = start(lambda run_id: (queued.append(run_id), stream.cancel()))
    assert stream.result.status == "cancelled" and not server.requests
    assert {store.status_of(run_id) for run_id in queued} == {"cancelled"}


def test_a_process_that_stops_leaves_the_call_open_for_another(workspace, server):
    invoices(workspace / "in", 40)
    server.script(call("docs_extract", paths=["in"], fields=["seller"], out="t.csv"))
    draining = Draining(Registry([]))

    def reply(body):
        draining.is_stopping = True
        return "Done." if "tools" in body else clerk(body)

    server.script(then=reply)
    with pytest.raises(Suspended):
        Agent(middleware=[draining]).run("Go", session="s")
    agent = Agent()
    assert agent.resume(agent.events("s")[0].run_id).answer == "Done."
    assert (workspace / "t.csv").read_text().count("Firm") == 40 and len(server.requests) == 42
