"""Writes one event, and keeps the tables that are caches of the log in step with it."""

import msgspec
from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.errors import UnheardError
from longrein.core.messages import text_of
from longrein.store import copies, spending
from longrein.store.database import Database, Transaction, storable

_ROOT = "(SELECT root FROM runs WHERE id = ?)"  # a child's approvals and changes are its topmost parent's


def body_of(event: ev.Event) -> str:
    if isinstance(event, ev.ToolFinished) and event.parts and event.text == text_of(event.parts):
        event = replace(event, text="")  # or every file that is read would be stored twice
    return msgspec.json.encode(replace(event, seq=0, run_id="", at=0)).decode()


def insert_event(database: Database, db: Transaction, session: int, event: ev.Event) -> int:
    """Inserts an event, and gives its size."""
    body = body_of(event)
    db.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", (session, event.seq, event.run_id, event.at, body))
    match event:
        case ev.RunStarted():
            db.execute(
                "INSERT INTO runs (id, session, workspace, first_seq, caller_key, root)"
                " VALUES (?, ?, ?, ?, ?, coalesce((SELECT root FROM runs WHERE id = ?), ?))",
                (event.run_id, session, event.workspace, event.seq, storable(event.key), event.parent, event.run_id),
            )
            if event.parent:
                owner = f"(SELECT session FROM runs WHERE id = {_ROOT})"
                db.execute(f"UPDATE sessions SET root = {owner} WHERE key = ?", (event.run_id, session))
        case ev.RunWaiting() | ev.RunQueued() | ev.RunResumed():
            status = {ev.RunWaiting: "waiting", ev.RunQueued: "queued", ev.RunResumed: "running"}[type(event)]
            db.execute("UPDATE runs SET status = ? WHERE id = ?", (status, event.run_id))
            if status == "queued":
                db.execute("UPDATE runs SET queued_at = ?, attempt = 0 WHERE id = ?", (event.seq, event.run_id))
        case ev.RunEnded():
            sql = "UPDATE runs SET status = ?, last_seq = ? WHERE id = ? RETURNING unheard"
            ended = db.execute(sql, (event.status, event.seq, event.run_id)).fetchall()
            if event.status == "ok" and any(unheard > 0 for (unheard,) in ended):
                raise UnheardError
            copies.release(database, db, session)
        case ev.Steered():
            db.execute("UPDATE runs SET unheard = unheard - 1 WHERE id = ?", (event.run_id,))
        case ev.ModelReplied() | ev.Compacted() | ev.CutOff():
            spending.count(db, session, event.run_id or f"upkeep {session}", event.at, event.usage, event.cost)
        case ev.ApprovalRequested():
            sql = f"INSERT INTO approvals (id, run_id) VALUES (?, {_ROOT}) ON CONFLICT DO NOTHING"
            db.execute(sql, (event.id, event.run_id))
        case ev.ApprovalDecided():  # so that no second decision can be posted
            db.execute("UPDATE approvals SET decision = coalesce(decision, ?) WHERE id = ?", (body, event.id))
        case ev.SnapshotTaken():  # in case the process dies before it has looked for changes
            db.execute(f"UPDATE runs SET changes = changes + 1 WHERE id = {_ROOT}", (event.run_id,))
        case ev.FilesChanged() if not event.changes:
            db.execute(f"UPDATE runs SET changes = changes - 1 WHERE id = {_ROOT}", (event.run_id,))
        case ev.FilesChanged():
            db.execute(f"UPDATE runs SET changed_at = ? WHERE id = {_ROOT}", (event.at, event.run_id))
            copies.hold_for_good(db, session, (each.before.digest for each in event.changes if each.before))
        case ev.CopyKept():
            copies.hold_for_good(db, session, [event.entry.digest])
        case ev.Reverting():
            copies.hold_for_good(db, session, (each.before.digest for each in event.changes if each.before))
        case ev.Undone():
            db.execute("UPDATE runs SET changes = 0, undone_at = ? WHERE id = ?", (event.at, event.run))
        case ev.Redone():
            db.execute("UPDATE runs SET changes = 1, changed_at = ?, undone_at = 0 WHERE id = ?", (event.at, event.run))
    return len(body)
