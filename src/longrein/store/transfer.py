"""Copies a whole SQLite store into an empty PostgreSQL one, in one transaction."""

from pathlib import Path

from longrein.core.errors import ConfigError
from longrein.store.database import Database
from longrein.store.log import open_database

# Parents first, each with the column that numbers its rows.
_TABLES = {"sessions": "key", "runs": "number", "notes": "key", "digested": "key", "private_answers": "key"}
_TABLES |= dict.fromkeys(("events", "commands", "approvals", "copies", "copy_parts", "holds", "note_vectors"), "")
_TABLES |= dict.fromkeys(("schedules", "snapshots", "snapshot_holds", "private_files", "private_contents"), "")
_TABLES |= dict.fromkeys(("users", "spending", "steering", "digested_sources", "kept"), "") | {"firings": "key"}
_TABLES |= dict.fromkeys(("outbox", "inbox", "places"), "key") | dict.fromkeys(("accounts", "grid_rows"), "")


def copy_store(file: Path, target: Database) -> dict[str, int]:
    """Copy every table, and count its rows. Writers to the source wait meanwhile, so the copy is of one moment."""
    if target.dialect != "postgres":
        raise ConfigError("Set LONGREIN_DATABASE_URL to the PostgreSQL database to copy into.")
    if not file.is_file():
        raise ConfigError(f"There is no store at {file}.")
    source, counts = open_database(file), {}
    with source.transaction() as old, target.transaction() as new:
        new.execute(f"SET LOCAL idle_in_transaction_session_timeout = 0; LOCK {', '.join(_TABLES)}")
        if any(new.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall() for table in _TABLES):
            raise ConfigError(f"{target.path} holds data already. Copy into an empty database.")
        for table, number in _TABLES.items():
            rows = old.execute(f"SELECT * FROM {table} ORDER BY {number or 'NULL'}")
            names = [column[0] for column in rows.description]
            new.executemany(f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})", rows)
            [(counts[table],)] = new.execute(f"SELECT count(*) FROM {table}")
            if number:
                new.execute(f"SELECT setval(pg_get_serial_sequence('{table}', '{number}'), max({number})) FROM {table}")
        new.execute("UPDATE sessions SET holder = NULL")
    return counts
