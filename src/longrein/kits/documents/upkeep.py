"""Brings the index into line with the workspace, for as long as it is given."""

import os
import time
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.tokens import first_of
from longrein.core.words import say
from longrein.formats.documents import Documents, TooSlowError
from longrein.formats.kinds import IN_THE_CLOUD, document_kind, kind_of
from longrein.formats.passages import MOST_ROWS, Passage, passages_of, title_of
from longrein.kits.documents.index import Index, Indexed
from longrein.kits.documents.survey import Present, Survey
from longrein.machine.extras import has_extra
from longrein.machine.keys import KeyMask
from longrein.machine.system import system
from longrein.machine.terms import telling_terms, terms_of
from longrein.machine.workspace import Workspace
from longrein.tools.kit import Host

FILE_SECONDS = 900
_MOST_PICTURES_IN_PASSING = 30
_BATCH_PASSAGES = 500
_SLOW_SECONDS = 10
_TOO_SLOW = "reading it takes too long for a question to wait. Run longrein index once."


class Coverage(Struct):
    """What a search covers."""

    count: int
    unread: dict[str, str]  # what could not be read of a file, and why
    waiting: list[str] = []  # files that are not indexed yet

    def problems(self) -> list[str]:
        """What could not be read, documents first, since other files are often many and seldom the point."""
        paths = sorted(self.unread, key=lambda path: (document_kind(path) in ("", "picture"), path))
        return [f"{path}: {self.unread[path]}" for path in paths]

    def remarks(self, most: int) -> list[str]:
        problems = self.problems()
        remarks = [say("not-searched-in-full", problem) for problem in problems[:most]]
        if len(problems) > most:
            remarks.append(say("more-not-searched", f"{len(problems) - most:,}"))
        if self.waiting:
            done = f"{self.count:,} of {self.count + len(self.waiting):,}"
            remarks.insert(0, say("not-indexed-yet", first_of(self.waiting, most)))
            remarks.insert(0, f"Only {done} files are indexed so far. Ask again to go on, or run longrein index.")
        return remarks


def refresh(
    index: Index, host: Host, abort: Abort, question: str | None = None, survey: Survey | None = None
) -> Coverage:
    """Reads what is new or changed. For a question it starts with the likeliest files, and leaves out slow ones."""
    workspace, survey, waiting = host.workspace, survey or Survey(host.workspace), []
    if question is None or (count := index.count_as_of(survey.digest)) is None:
        present, version = survey.present(), index.version()
        files = own_files(index, workspace)
        if _update(index, host, abort, question, files, present):
            version, files = index.version(), own_files(index, workspace)
        count, waiting = len(files), sorted(present.keys() - files.keys())
        if not waiting and all(file.stamp == present.get(path, ("",))[0] for path, file in files.items()):
            index.agree(survey.digest, count, version)
    unread = {path: problem for path, problem in index.problems().items() if _is_own(path, workspace)}
    return Coverage(count, unread, waiting)


def _update(
    index: Index, host: Host, abort: Abort, question: str | None, known: dict[str, Indexed], present: Present
) -> bool:
    """Tells whether there was anything to do."""

    def is_stale(file: Indexed) -> bool:
        stamp, location = present.get(file.path, ("", ""))
        if file.problem == IN_THE_CLOUD and not system.is_in_the_cloud(location):
            return True
        return stamp != file.stamp or (question is None and file.problem == _TOO_SLOW)

    stale = {path: file for path, file in known.items() if is_stale(file)}
    wanted = [path for path in present if path in stale or path not in known]
    if not (stale or wanted):
        return False
    moved = {_identity(file.stamp): file for path, file in stale.items() if path not in present}
    renamed = [(path, moved[key]) for path in wanted if (key := _identity(present[path][0])) in moved]
    kept = [
        (replace(old, path=path, stamp=present[path][0]), passages)
        for path, old in renamed
        if os.path.splitext(path)[1] == os.path.splitext(old.path)[1]
        and (passages := index.passages_of(old)) is not None
    ]
    index.change(stale.values(), kept)  # first, so that no old text is found even if there is no time to read the new
    unread = set(wanted) - {file.path for file, _ in kept}
    queue, batch = _in_order(unread, question), list[tuple[Indexed, list[Passage]]]()
    with Documents(host.settings.home) as documents:

        def read(path: str) -> tuple[Indexed, list[Passage]] | None:
            stamp, location = present[path]
            is_wanted = not abort.is_due and index.stamp_of(path) != stamp  # another process may have been quicker
            return _read(Indexed(path, stamp), Path(location), documents, abort) if is_wanted else None

        for done, (_, file) in enumerate(documents.scans_last(queue, read), 1):
            host.progress("Indexing", done, len(queue))
            if abort.is_due and not file:
                break
            batch += [file] if file else []
            if sum(len(passages) + 1 for _, passages in batch) >= _BATCH_PASSAGES:
                index.change((), batch)
                batch = []
    index.change((), batch)
    host.progress("Indexing", len(queue), len(queue))
    return True


def own_files(index: Index, workspace: Workspace) -> dict[str, Indexed]:
    """The indexed files that are this user's to see, since an index that is shared has everyone's attachments."""
    return {path: file for path, file in index.files().items() if _is_own(path, workspace)}


def _is_own(path: str, workspace: Workspace) -> bool:
    return not workspace.boundary.keeps_out(f"{workspace.root}{os.sep}{path}")


def _read(file: Indexed, location: Path, documents: Documents, abort: Abort) -> tuple[Indexed, list[Passage]] | None:
    """The file as it is to be indexed, or None if time ran out before it had a fair share."""
    if system.is_in_the_cloud(location):
        return replace(file, problem=IN_THE_CLOUD), []
    began = time.monotonic()
    try:
        document = documents.read(location, abort.within(FILE_SECONDS))
    except TooSlowError:
        took = time.monotonic() - began
        problem = (
            f"reading it takes over {FILE_SECONDS // 60} minutes, the limit." if took >= FILE_SECONDS else _TOO_SLOW
        )
        return (replace(file, problem=problem), []) if took >= _SLOW_SECONDS else None
    except ToolError as error:
        return replace(file, problem=f"{str(error).rstrip('.')}."), []
    if document_kind(location.name):  # a text file is masked as it is read
        mask = KeyMask()
        document.blocks = [replace(block, text=mask(block.text)) for block in document.blocks]
    if kind_of(location, peek=False) and len(document.blocks) > MOST_ROWS:
        document.gaps = [f"Only its first {MOST_ROWS:,} rows are indexed. Query it as a table for the rest."]
        del document.blocks[MOST_ROWS:]
    return replace(file, title=title_of(document)[:200], problem=" ".join(document.gaps)), list(passages_of(document))


def _identity(stamp: str) -> str:
    """The part of a stamp that stays the same when the file is renamed."""
    return stamp.partition(" ")[2]


def _in_order(paths: Collection[str], question: str | None) -> list[str]:
    """The files, with those whose names fit the question first and pictures last, so that no album holds it up."""
    asked = telling_terms(question or "")
    fit = {path: len(asked & set(terms_of(path))) if asked else 0 for path in paths}
    ordered = sorted(paths, key=lambda path: (-fit[path], bool(document_kind(path)), path))
    pictures = [path for path in ordered if document_kind(path) == "picture"]
    if question is not None and len(pictures) > _MOST_PICTURES_IN_PASSING and has_extra("ocr"):
        pictures = [path for path in pictures if fit[path]][:_MOST_PICTURES_IN_PASSING]
    return [path for path in ordered if document_kind(path) != "picture"] + pictures
