"""An extraction whose pieces are queued for workers, when those are gone or the run is cancelled."""

import pytest
from clerk import clerk, invoices
from msgspec.structs import replace

from longrein import Stream
from longrein.engine.asking import Asked
from longrein.engine.assembly import assemble
from longrein.engine.extraction import extracting
from longrein.engine.spec import Spec
from longrein.service.fleet import pieces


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
