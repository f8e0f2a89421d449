"""Runs a command on an overlay, so that the policy can judge what it did, and then lands that or drops it."""

import json
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.core.run import Run
from longrein.core.words import say
from longrein.formats.kinds import document_kind
from longrein.formats.runnable import could_be_run
from longrein.guards.previews import preview_of, title_of
from longrein.machine import disk
from longrein.machine.atomic import write_atomically
from longrein.machine.contents import digest_of
from longrein.machine.encoding import decode, os_text
from longrein.machine.private import with_folders
from longrein.machine.sandbox.overlay import Overlay
from longrein.machine.turns import turn_at
from longrein.tools.edits import is_own
from longrein.tools.effects import (
    Effect,
    bring_about,
    digest_at,
    is_still_possible,
    kind_at,
    paths_of,
    version_at,
    with_moves,
)
from longrein.tools.execution import in_time
from longrein.tools.kit import Host
from longrein.tools.output import Output
from longrein.tools.traits import MAX_FILE_BYTES, Action

UNASKED_BYTES, UNASKED_FILES = 100_000_000, 1000
_ATTEMPTS = 2
_PREVIEW_SECONDS = 300


class _Record(Struct):
    """What a rehearsal came to. It lies beside the overlay, for whichever process goes on with the run."""

    call: str
    output: Output
    effects: list[Effect]
    asks: bool = False
    preview: str = ""
    is_landing: bool = False


class Rehearsal:
    """One call's. `perform` runs it on an overlay, and gives None if that is no place for it."""

    def __init__(self, host: Host, run: Run, call_id: str, arguments: Json) -> None:
        self._host, self._run, self._root = host, run, host.workspace.root
        self._call = digest_of(ascii((call_id, run.journal.redactor.redact(ascii(arguments)))).encode())
        self._overlay = Overlay.of_run(host.settings.home, run.id)
        self._record = self._kept()

    @property
    def is_landing(self) -> bool:
        return bool(self._record and self._record.is_landing)

    @property
    def paths(self) -> list[Path]:
        return [self._root / path for path in paths_of(self._record.effects if self._record else ())]

    def action(self, of_code: Action, perform: Callable[[Overlay], Output | None], is_atomic: bool) -> Action | None:
        """What the call would do, by its effects. If it `is_atomic`, a failure has none."""
        for _ in range(_ATTEMPTS):
            if self._record and (self.is_landing or self._is_current(self._record)):
                break
            self._overlay.make_afresh(self._root)
            self._record, began = None, time.time_ns()
            if (output := perform(self._overlay)) is None:
                break
            self._record = self._judged(output, began, is_atomic)
        if not (record := self._record):
            self._overlay.drop()
            return None
        if record.effects:
            self._save(record)
        failure = [say("after-failure", code)] if (code := record.output.data["exit_code"]) else []
        return replace(
            of_code,
            asks=record.asks,
            title=" · ".join([title_of(record.effects) or of_code.title, *failure]),
            preview=record.preview,
            kind="diff",
            files=tuple(map(os_text, paths_of(record.effects))),
            seal=digest_of(ascii(record.effects).encode()),
            rehearsed=self,
        )

    def land(self) -> Output:
        record = self._record
        assert record
        output = record.output
        if record.effects:
            with turn_at(self._root, self._run.abort):
                if not (record.is_landing or self._is_current(record)):
                    raise ToolError("Someone else has just changed its files, so nothing was kept. Run it again.")
                self._save(replace(record, is_landing=True))
                done = bring_about(record.effects, self._host.workspace, self._run, self._overlay.upper)
            output = replace(output, value=output.value | {"files": done})
        self._overlay.drop()
        return output

    def _judged(self, output: Output, began: int, is_atomic: bool) -> _Record | None:
        """The record of what it did; None if someone else changed one of the same files while it ran."""
        effects, workspace = list(self._effects()), self._host.workspace
        if effects and is_atomic and output.data["exit_code"]:
            return _Record(self._call, replace(output, value=output.value | {"files": "None was changed."}), [])
        touched = [self._root / each.path for each in effects if each.was not in ("", "folder")]
        if any(path.lstat().st_ctime_ns >= began for path in touched):
            return None
        effects = with_moves(effects)
        for path in paths_of(effects):
            if workspace.boundary.keeps_out(str(self._root / path)):
                raise ToolError(f"Nothing was kept. {say('secret-file', os_text(path))}")
        brought = [each for each in effects if each.does in ("add", "change")]
        size = sum(max(each.size, disk.BLOCK_BYTES) for each in brought)
        if brought and size > disk.room_in(workspace):
            raise ToolError(f"Nothing was kept. {disk.full(workspace)}")
        doubtful = [each for each in effects if not self._is_harmless(each)]
        asks = bool(doubtful) or size > UNASKED_BYTES or len(effects) > UNASKED_FILES
        opened = [each for each in doubtful if each.does == "add" and each.kind != "folder"]
        with in_time(self._run, "Comparing the files that it changed takes too long, so nothing was kept."):
            abort = self._run.abort.within(_PREVIEW_SECONDS)
            preview = preview_of(effects, self._root, self._overlay.upper, abort, opened) if effects else ""
        return _Record(self._call, output, effects, asks, preview)

    def _effects(self) -> Iterator[Effect]:
        self._overlay.open_up()
        for path, is_there in self._overlay.touched(self._root):
            old, new = self._root / path, self._overlay.upper / path
            is_direct = os.path.realpath(old.parent) == str(old.parent)
            before, after = kind_at(old) if is_direct else None, kind_at(new) if is_there else None
            if before and before != after:
                yield Effect("remove", path, before, was=version_at(old), digest=digest_at(old), mode=_mode_at(old))
            if not after:
                continue
            added = Effect("add", path, after, digest=digest_at(new), mode=_mode_at(new), size=new.lstat().st_size)
            if before != after:
                yield added
            elif (digest_at(old), _mode_at(old)) != (added.digest, added.mode):
                yield replace(added, does="change", was=version_at(old))

    def _is_harmless(self, effect: Effect) -> bool:
        """Whether it only adds a document, a table or a picture, or works on one that the session has made."""
        name, workspace = os_text(effect.path), self._host.workspace
        if effect.kind == "folder":
            return effect.does == "add" and not could_be_run(f"{name}/notes.txt", "")
        if effect.does != "add" and not is_own(workspace, self._root / (effect.source or effect.path), self._run):
            return False
        if effect.does == "remove":
            return True
        if effect.kind == "link" or effect.mode & 0o111:
            return False
        with (self._overlay.upper / effect.path).open("rb") as file:
            is_text = document_kind(name) in ("", "html")
            return not could_be_run(name, (is_text and decode(file.read(MAX_FILE_BYTES))) or "")

    def _is_current(self, record: _Record) -> bool:
        replaced = {each.path for each in record.effects if each.does == "remove"}
        added_in_place = (each for each in record.effects if each.does == "add")
        skipped = {each for each in added_in_place if not replaced.isdisjoint(with_folders(each.path))}
        return all(is_still_possible(each, self._root) for each in record.effects if each not in skipped)

    def _kept(self) -> _Record | None:
        """This call's record, if the overlay still holds all that it says. Nothing there was flushed to the disk."""
        with suppress(OSError, ValueError, msgspec.ValidationError):
            record = msgspec.convert(json.loads((self._overlay.folder / "record.json").read_bytes()), _Record)
            brought = (each for each in record.effects if each.does in ("add", "change"))
            if record.call == self._call and all(digest_at(self._overlay.upper / e.path) == e.digest for e in brought):
                return record
        return None

    def _save(self, record: _Record) -> None:
        # Not msgspec's JSON, which cannot hold a name that is not Unicode.
        write_atomically(self._overlay.folder / "record.json", json.dumps(msgspec.to_builtins(record)).encode())


def _mode_at(path: Path) -> int:
    return stat.S_IMODE(path.lstat().st_mode) & 0o777
