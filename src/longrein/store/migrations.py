"""The stored format, as the ordered steps that build it. Add a step; never edit a released one."""

import sqlite3

from longrein.core.errors import StoreError

APPLICATION_ID = 0x4C52_4E31  # "LRN1"

MIGRATIONS: tuple[tuple[str, tuple[str, ...]], ...] = (
    (
        "the log with its leases and commands, copies of files, notes and digests",
        (
            """CREATE TABLE sessions (
                key INTEGER PRIMARY KEY,
                id TEXT NOT NULL UNIQUE,
                workspace TEXT NOT NULL,
                used_at REAL NOT NULL,
                epoch INTEGER NOT NULL DEFAULT 0,
                holder TEXT,
                lease_until REAL NOT NULL DEFAULT 0,
                root INTEGER REFERENCES sessions ON DELETE CASCADE
            )""",
            "CREATE INDEX sessions_by_root ON sessions (root)",
            "CREATE INDEX sessions_by_workspace ON sessions (workspace, used_at)",
            """CREATE TABLE events (
                session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
                seq INTEGER NOT NULL,
                run_id TEXT NOT NULL,
                at REAL NOT NULL,
                body TEXT NOT NULL,
                PRIMARY KEY (session, seq)
            )""",
            """CREATE TABLE runs (
                id TEXT PRIMARY KEY,
                session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
                workspace TEXT NOT NULL,
                first_seq INTEGER NOT NULL,
                last_seq INTEGER,
                status TEXT NOT NULL DEFAULT 'running',
                changes INTEGER NOT NULL DEFAULT 0,
                root TEXT NOT NULL,
                caller_key TEXT NOT NULL
            )""",
            "CREATE INDEX runs_by_root ON runs (root)",
            "CREATE INDEX runs_by_session ON runs (session, first_seq)",
            """CREATE TABLE commands (
                run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
                kind TEXT NOT NULL,
                at REAL NOT NULL
            )""",
            "CREATE INDEX commands_by_run ON commands (run_id)",
            "CREATE INDEX runs_by_workspace ON runs (workspace)",
            "CREATE TABLE approvals (id TEXT PRIMARY KEY, run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE)",
            "CREATE INDEX approvals_by_run ON approvals (run_id)",
            "CREATE TABLE copies (digest TEXT PRIMARY KEY, data BLOB NOT NULL)",
            """CREATE TABLE holds (
                session INTEGER NOT NULL REFERENCES sessions,
                lasting INTEGER NOT NULL,
                digest TEXT NOT NULL,
                PRIMARY KEY (session, lasting, digest)
            ) WITHOUT ROWID""",
            "CREATE INDEX holds_by_digest ON holds (digest)",
            """CREATE TABLE notes (
                key INTEGER PRIMARY KEY,
                id TEXT NOT NULL UNIQUE,
                scope TEXT NOT NULL,
                replaced_by TEXT,
                source TEXT NOT NULL,
                batch TEXT NOT NULL,
                at REAL NOT NULL,
                text TEXT NOT NULL,
                terms TEXT NOT NULL
            )""",
            "CREATE INDEX notes_by_text ON notes (text)",
            "CREATE VIRTUAL TABLE note_terms USING fts5(terms, content=notes, content_rowid=key)",
            """CREATE TRIGGER note_added AFTER INSERT ON notes BEGIN
                INSERT INTO note_terms (rowid, terms) VALUES (new.key, new.terms);
            END""",
            """CREATE TRIGGER note_forgotten AFTER DELETE ON notes BEGIN
                INSERT INTO note_terms (note_terms, rowid, terms) VALUES ('delete', old.key, old.terms);
            END""",
            """CREATE TABLE note_vectors (
                note INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE,
                model TEXT NOT NULL,
                vector BLOB NOT NULL,
                PRIMARY KEY (note, model)
            )""",
            """CREATE TABLE digested (
                key INTEGER PRIMARY KEY,
                workspace TEXT NOT NULL,
                item TEXT NOT NULL,
                entry TEXT NOT NULL,
                report TEXT,
                UNIQUE (workspace, item)
            )""",
        ),
    ),
)


def pending(db: sqlite3.Connection, path: str) -> range:
    """The steps that the store lacks. Refuses a file that is not ours to change."""
    version, application, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise StoreError(f"{path} is another program's database. Choose another path for Longrein's store.")
    if version > len(MIGRATIONS):
        raise StoreError(f"{path} was written by a newer Longrein (format {version}). Upgrade Longrein to open it.")
    return range(version, len(MIGRATIONS))


def migrate(db: sqlite3.Connection, path: str) -> None:
    """Call it inside a write transaction, so that processes which start together take turns."""
    for index in pending(db, path):
        for statement in MIGRATIONS[index][1]:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {index + 1}")
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
