"""Shows a person what some changes come to: the files, and in each the lines, paragraphs or cells that differ."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.diffs import body_of, first_lines, heading, unified_diff
from longrein.formats.documents import Documents
from longrein.formats.kinds import document_kind
from longrein.formats.worker_client import Worker
from longrein.machine.keys import without_keys
from longrein.machine.text import well_formed
from longrein.tools.effects import Effect
from longrein.tools.traits import MAX_FILE_BYTES

_MOST_COMPARED = 200
_TITLES = {"move": "move-file", "remove": "delete-file", "add": "create-file", "change": "change-file"}
_LISTS = {"move": "list-moved", "remove": "list-removed", "add": "list-new", "change": "list-changed"}
_SIGNS = {"move": " ", "remove": "-", "add": "+", "change": " "}


def title_of(effects: Sequence[Effect]) -> str:
    """Such as "Move 12 files · Delete 1 file". Folders count only where there is nothing else."""
    shown = [each for each in effects if each.kind != "folder" or each.does == "move"] or effects
    if len(shown) == 1:
        return say(_TITLES[shown[0].does], shown[0].name)
    counts = Counter(each.does for each in shown)
    files = {does: say("count.file" if count == 1 else "count.files", f"{count:,}") for does, count in counts.items()}
    return " · ".join(say(_TITLES[does], files[does]) for does in _SIGNS if does in files)


def preview_of(effects: Sequence[Effect], old: Path, new: Path, abort: Abort, opened: Sequence[Effect] = ()) -> str:
    """The changes as a diff. Each version lies in a folder, `old` or `new`. The `opened` new files are shown whole."""
    compared = [*(each for each in effects if each.does == "change"), *opened][:_MOST_COMPARED]
    lines, listed = list[str](), set(effects).difference(compared)
    for does, sign in _SIGNS.items():
        if names := [sign + each.name for each in effects if each.does == does and each in listed]:
            lines += [heading(say(_LISTS[does])), *first_lines(names)]
    with tempfile.TemporaryDirectory() as scratch, Documents(Path(scratch)) as documents, Worker(abort) as worker:
        for effect in compared:
            before = old / effect.path if effect.does == "change" else None
            found = list(_differences(before, new / effect.path, documents, worker))
            lines += [heading(say(_TITLES[effect.does], effect.name)), *first_lines(found)]
    return without_keys(well_formed("\n".join(lines)))


def _differences(old: Path | None, new: Path, documents: Documents, worker: Worker) -> Iterator[str]:
    if new.is_symlink():
        yield f"+{say('link-to', ascii(os.readlink(new)))}"
        return
    modes = [each.stat().st_mode & 0o777 for each in (old, new) if each]
    if len(set(modes)) > 1:
        yield heading(say("permissions-change", *(f"{mode:o}" for mode in modes)))
    if new.is_dir():
        return
    with suppress(ToolError, UnicodeError):
        if old and new.suffix.lower() in (".xlsx", ".xlsm"):
            yield from worker.call("longrein.formats.sheets.differences:differences", old=str(old), new=str(new))
            return
    before, after = (_text(each, documents, worker.abort) if each else "" for each in (old, new))
    if before is None or after is None or before == after:
        sizes = (f"{each.stat().st_size if each else 0:,}" for each in (old, new))
        yield heading(say("size-changes" if before is None or after is None else "same-words", *sizes))
    else:
        yield from body_of(unified_diff("", before, after)).split("\n")


def _text(file: Path, documents: Documents, abort: Abort) -> str | None:
    if file.stat().st_size > MAX_FILE_BYTES or document_kind(file.name) == "picture":
        return None
    with suppress(ToolError, OSError):
        return documents.text(file, abort)
    return None
