"""The places that belong to a session: the chat that it is held in, and the webhooks that its user has named."""

from collections.abc import Iterable

from msgspec import Struct

from longrein.store.database import Database

_OF_SESSIONS = "FROM places JOIN sessions ON session = sessions.key"


class Places(Struct, frozen=True):
    database: Database

    def add(self, session_id: str, places: Iterable[str], speaker: str = "") -> None:
        """`speaker` is set for a chat: it stands for the bot, the chat, the sender and their user together."""
        with self.database.transaction() as db:
            db.executemany(
                "INSERT INTO places (session, place, speaker) SELECT key, ?, ? FROM sessions WHERE id = ?"
                " ON CONFLICT DO NOTHING",
                [(place, speaker, session_id) for place in places],
            )

    def named_by(self, user: str, workspace: str) -> list[str]:
        sql = f"SELECT place {_OF_SESSIONS} WHERE owner = ? AND workspace = ? AND speaker = '' ORDER BY places.key"
        return [place for (place,) in self.database.query(sql, user, workspace)]

    def chat_of(self, session_id: str) -> str:
        return str(self.database.value(f"SELECT place {_OF_SESSIONS} WHERE id = ? AND speaker <> ''", session_id) or "")

    def session_of(self, speaker: str) -> str:
        """The speaker's latest."""
        sql = f"SELECT id {_OF_SESSIONS} WHERE speaker = ? ORDER BY places.key DESC LIMIT 1"
        return str(self.database.value(sql, speaker) or "")
