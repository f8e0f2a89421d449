"""Decisions on approvals whose run another thread or process holds. That one takes them into the log."""

import msgspec
from msgspec import Struct

from longrein.core.errors import ConflictError
from longrein.core.events import ApprovalDecided
from longrein.core.words import say
from longrein.store.database import Database


class Decisions(Struct, frozen=True):
    database: Database

    def post(self, decided: ApprovalDecided) -> None:
        with self.database.transaction() as db:
            sql = "UPDATE approvals SET decision = ? WHERE id = ? AND decision IS NULL"
            if not db.execute(sql, (msgspec.json.encode(decided).decode(), decided.id)).rowcount:
                raise ConflictError(say("approval-decided", decided.id))

    def on(self, approval_id: str) -> ApprovalDecided | None:
        posted = self.database.value("SELECT decision FROM approvals WHERE id = ?", approval_id)
        return msgspec.json.decode(posted, type=ApprovalDecided) if posted else None
