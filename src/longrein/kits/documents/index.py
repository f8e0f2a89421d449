"""The passages of one workspace's files, in a SQLite file outside it. It is only a cache, and can be deleted."""

import hashlib
import os
import re
import shutil
import sqlite3
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from longrein.core.errors import ToolError
from longrein.formats.documents import reading_version
from longrein.formats.passages import Passage
from longrein.kits.documents.spellings import spelled_terms
from longrein.machine.settings import CACHE_FOLDER
from longrein.machine.simplified import simplified
from longrein.machine.terms import searchable, terms_of
from longrein.models.embedding import Embedder
from longrein.store.sqlite import use_write_ahead_log
from longrein.tools.kit import Host

T = TypeVar("T")

_FORMAT = 4  # raise it when files would be cut or split into terms differently
_ROOT = "root"  # holds the path of the workspace
_BUSY_SECONDS = 30
_SIGNS = re.compile(r"[\W_]+")
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS files (
        path TEXT PRIMARY KEY, stamp TEXT NOT NULL, title TEXT NOT NULL, problem TEXT NOT NULL
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS files_in_trouble ON files (problem) WHERE problem != '';
    CREATE TABLE IF NOT EXISTS names (name BLOB NOT NULL, path TEXT NOT NULL, PRIMARY KEY (name, path)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS agreed (survey BLOB PRIMARY KEY, files INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL, body BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS passages_by_path ON passages (path);
    CREATE TABLE IF NOT EXISTS vectors (
        id INTEGER NOT NULL REFERENCES passages ON DELETE CASCADE, model TEXT NOT NULL, vector BLOB NOT NULL,
        PRIMARY KEY (id, model)
    );
    CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(title, heading, text, content='');
    CREATE VIRTUAL TABLE IF NOT EXISTS temp.frequencies USING fts5vocab(main, terms, row);
"""
_decode = msgspec.json.Decoder(Passage).decode


class Indexed(Struct, frozen=True):
    """One version of a file, as the index knows it."""

    path: str
    stamp: str
    title: str = ""
    problem: str = ""  # what could not be read, and why


class Index:
    def __init__(self, folder: Path, root: Path) -> None:
        self.folder, self.root = folder, root
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        if not (folder / _ROOT).exists():
            (folder / _ROOT).write_bytes(os.fsencode(root))
        os.utime(self.folder)  # the cache drops what has long been unused
        self.db = sqlite3.connect(self.folder / "index.db", _BUSY_SECONDS, isolation_level=None)
        try:
            use_write_ahead_log(self.db)
            self.db.executescript(
                f"PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; {_SCHEMA}"
            )
        except sqlite3.Error:
            self.db.close()
            raise

    def close(self) -> None:
        self.db.close()

    def files(self) -> dict[str, Indexed]:
        return {row[0]: Indexed(*row) for row in self.db.execute("SELECT * FROM files")}

    def problems(self) -> dict[str, str]:
        return dict(self.db.execute("SELECT path, problem FROM files WHERE problem != ''"))

    def named_in(self, text: str) -> set[str]:
        """The files whose whole name the text holds. A name that many files share says nothing."""
        sql = "SELECT min(path), max(path) FROM names WHERE instr(?, name) GROUP BY name HAVING count(*) < 3 LIMIT 10"
        return {path for pair in self.db.execute(sql, (_spaced(text).encode(),)) for path in pair}

    def count_as_of(self, survey: bytes) -> int | None:
        """How many files it has of a workspace that it is known to agree with."""
        row = self.db.execute("SELECT files FROM agreed WHERE survey = ?", (survey,)).fetchone()
        return row[0] if row else None

    def version(self) -> int:
        """A number that changes whenever another connection has changed the index."""
        return int(self.db.execute("PRAGMA data_version").fetchone()[0])

    def agree(self, survey: bytes, files: int, version: int) -> None:
        """Notes until its next change that it agrees with the workspace, unless it has changed since `version`."""
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            if self.version() == version:
                self.db.execute("DELETE FROM agreed")
                self.db.execute("INSERT INTO agreed VALUES (?, ?)", (survey, files))

    def stamp_of(self, path: str) -> str:
        return next((stamp for (stamp,) in self.db.execute("SELECT stamp FROM files WHERE path = ?", (path,))), "")

    def passages_in(self, path: str) -> dict[int, Passage]:
        rows = self.db.execute("SELECT id, body FROM passages WHERE path = ? ORDER BY id", (path,))
        return {key: _decode(body) for key, body in rows}

    def passage(self, key: int) -> tuple[str, Passage] | None:
        row = self.db.execute("SELECT path, body FROM passages WHERE id = ?", (key,)).fetchone()
        return (row[0], _decode(row[1])) if row else None

    def passages_of(self, file: Indexed) -> list[Passage] | None:
        """Those of this version of the file. None if another process has dropped or moved it meanwhile."""
        passages = list(self.passages_in(file.path).values())
        return passages if self.stamp_of(file.path) == file.stamp else None

    def change(self, gone: Iterable[Indexed], added: Sequence[tuple[Indexed, list[Passage]]]) -> None:
        """Changes the index in one transaction, so that a kill leaves each file whole or absent."""
        split = [[_terms(file, passage) for passage in passages] for file, passages in added]
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            self.db.execute("DELETE FROM agreed")
            # Another process may have put a newer version in the place of one that is gone.
            for file in (
                *(each for each in gone if self.stamp_of(each.path) == each.stamp),
                *(each for each, _ in added),
            ):
                self._remove(file.path)
            for (file, passages), terms in zip(added, split, strict=True):
                self.db.execute("INSERT INTO files VALUES (?, ?, ?, ?)", astuple(file))
                if name := _name_of(file.path):
                    self.db.execute("INSERT INTO names VALUES (?, ?)", (name, file.path))
                for passage, columns in zip(passages, terms, strict=True):
                    body = msgspec.json.encode(passage)
                    key = self.db.execute("INSERT INTO passages VALUES (NULL, ?, ?)", (file.path, body)).lastrowid
                    self.db.execute(
                        "INSERT INTO terms (rowid, title, heading, text) VALUES (?, ?, ?, ?)", (key, *columns)
                    )

    def embed_missing(self, embedder: Embedder, most: int) -> int:
        """Gives vectors to passages that have none, and tells how many."""
        sql = (
            "SELECT id, path, body FROM passages"
            " WHERE id > (SELECT coalesce(max(id), 0) FROM vectors WHERE model = ?) ORDER BY id LIMIT ?"
        )
        if rows := self.db.execute(sql, (embedder.name, most)).fetchall():
            texts = [f"{PurePosixPath(path).stem}: {_decode(body).text}" for _, path, body in rows]
            values = [
                (embedder.name, vector, row[0]) for row, vector in zip(rows, embedder.encoded(texts), strict=True)
            ]
            with self.db:
                self.db.execute("BEGIN IMMEDIATE")
                self.db.executemany("INSERT OR IGNORE INTO vectors SELECT id, ?, ? FROM passages WHERE id = ?", values)
        return len(rows)

    def vectors(self, model: str) -> list[tuple[int, bytes]]:
        return self.db.execute("SELECT id, vector FROM vectors WHERE model = ?", (model,)).fetchall()

    def size(self) -> int:
        return int(self.db.execute("SELECT count(*) FROM passages").fetchone()[0])

    def purge(self, files: Collection[Path]) -> None:
        """Leaves no word of these files, nor of any that has gone or changed, in the index's own files."""
        known = self.files().values()
        self.change([each for each in known if self.root / each.path in files or not self._is_current(each)], ())
        self.db.executescript("INSERT INTO terms (terms) VALUES ('optimize'); PRAGMA wal_checkpoint(TRUNCATE)")

    def _is_current(self, file: Indexed) -> bool:
        with suppress(OSError):
            return stamp_of((self.root / file.path).stat(), file.path) == file.stamp
        return False

    def _remove(self, path: str) -> None:
        for row in self.db.execute("DELETE FROM files WHERE path = ? RETURNING *", (path,)).fetchall():
            for key, passage in self.passages_in(path).items():
                # The full-text table keeps no copy of its terms, so it has to be told them again.
                sql = "INSERT INTO terms (terms, rowid, title, heading, text) VALUES ('delete', ?, ?, ?, ?)"
                self.db.execute(sql, (key, *_terms(Indexed(*row), passage)))
            self.db.execute("DELETE FROM passages WHERE path = ?", (path,))
            self.db.execute("DELETE FROM names WHERE name = ? AND path = ?", (_name_of(path), path))


def stamp_of(facts: os.stat_result, name: str) -> str:
    return f"{facts.st_ctime_ns} {facts.st_size} {facts.st_mtime_ns} {facts.st_ino} {reading_version(name)}"


def purge_indexes(cache: Path, files: Collection[Path]) -> None:
    """Purges every index in the cache, since a file may be in several: of the folder above, or from before a rename."""
    for folder in cache.glob("index-*"):
        try:
            root = Path(os.fsdecode((folder / _ROOT).read_bytes()))
            with closing(Index(folder, root)) as index:
                index.purge(files)
            is_needed = root.is_dir()
        except (sqlite3.Error, OSError, msgspec.DecodeError):
            is_needed = False
        if not is_needed:
            shutil.rmtree(folder, ignore_errors=True)


def folder_of(host: Host) -> Path:
    digest = hashlib.sha256(ascii((_FORMAT, str(host.workspace.root))).encode()).hexdigest()[:20]
    return host.settings.home / CACHE_FOLDER / f"index-{digest}"


def with_index(host: Host, work: Callable[[Index], T]) -> T:
    """Does the work on the index. One that is damaged, or is deleted meanwhile, is made anew."""
    for is_last_try in (False, True):
        try:
            with closing(Index(folder_of(host), host.workspace.root)) as index:
                return work(index)
        except (sqlite3.Error, OSError, msgspec.DecodeError) as error:
            if is_last_try or getattr(error, "sqlite_errorname", "") in ("SQLITE_BUSY", "SQLITE_FULL"):
                raise ToolError(f"Cannot use the index of documents in {folder_of(host)}: {error}.") from error
            shutil.rmtree(folder_of(host), ignore_errors=True)
    raise AssertionError("the last try returns or raises")


def indexed_terms(text: str) -> list[str]:
    return [*terms_of(simplified(text)), *spelled_terms(text)]


def _name_of(path: str) -> bytes:
    """A file's name as a text would have it. Empty if it is too short to tell."""
    stem = path.rpartition("/")[2].rpartition(".")[0].partition("(")[0]
    name = _spaced(stem) if stem.isascii() else _spaced(stem).strip()
    return name.encode() if len(stem.encode()) > 4 else b""


def _spaced(text: str) -> str:
    return f" {_SIGNS.sub(' ', simplified(searchable(text))).strip()} "


def _terms(file: Indexed, passage: Passage) -> list[str]:
    title = f"{os.path.splitext(file.path)[0]} {file.title}"
    clauses = spelled_terms(passage.where) if "clause" in passage.where else []
    columns = (
        dict.fromkeys(indexed_terms(title)),
        [*indexed_terms(passage.heading), *clauses],
        indexed_terms(passage.text),
    )
    return list(map(" ".join, columns))
