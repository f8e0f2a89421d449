"""Which runs have changed files, and which of those have been undone."""

from msgspec import Struct

from longrein.store.database import Database, storable

_RUNS = "SELECT runs.id FROM runs JOIN sessions ON session = key"


class Changes(Struct, frozen=True):
    database: Database

    def stand(self, run_id: str) -> bool:
        """Whether the run has changes that have not been undone."""
        return bool(self.database.value("SELECT changes FROM runs WHERE id = ?", run_id))

    def are_undone(self, run_id: str) -> bool:
        """Whether the run has been undone in a way that can be taken back."""
        return bool(self.database.value("SELECT undone_at FROM runs WHERE id = ?", run_id))

    def undoable_in(self, session_id: str) -> set[str]:
        return set(self._runs("sessions.id = ? AND changes > 0", session_id))

    def latest_standing(self, workspace: str, session_id: str = "") -> str | None:
        return self._latest("changes > 0", "number", workspace, session_id)

    def latest_undone(self, workspace: str, session_id: str = "") -> str | None:
        return self._latest("undone_at > 0", "undone_at", workspace, session_id)

    def standing_since(self, workspace: str, at: float) -> list[str]:
        """The later runs whose changes still stand, newest first."""
        where = "runs.workspace = ? AND changes > 0 AND changed_at >= ? ORDER BY changed_at DESC, number DESC"
        return self._runs(where, storable(workspace), at)

    def undone_since(self, workspace: str, at: float) -> list[str]:
        return self._runs("runs.workspace = ? AND undone_at >= ?", storable(workspace), at)

    def _latest(self, condition: str, order: str, workspace: str, session_id: str) -> str | None:
        """The latest such run of that session, or else of the owner's."""
        whose = "sessions.id = ?" if session_id else "owner = ?"
        where = f"{condition} AND runs.workspace = ? AND {whose} ORDER BY {order} DESC LIMIT 1"
        return next(iter(self._runs(where, storable(workspace), session_id)), None)

    def _runs(self, where: str, *values: object) -> list[str]:
        return [run for (run,) in self.database.query(f"{_RUNS} WHERE {where}", *values)]
