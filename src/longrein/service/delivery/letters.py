"""Puts a run's answer, or what it waits for, into a letter. Nothing of a private session goes into one."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from longrein.core.events import ApprovalRequested
from longrein.core.words import say
from longrein.engine.result import Result, result_of
from longrein.engine.runner import Runner
from longrein.formats.diffs import body_of
from longrein.machine.language import in_chinese, speaks_chinese
from longrein.machine.text import fenced, is_mostly_chinese, paragraphs
from longrein.service.handover import SENDS_A_FILE, file_named, files_made
from longrein.store.outbox import File, Letter

ASKS = "asks "  # starts the name of a parcel that puts an approval or a question; its id follows
HOW_TO_SEND = "Each file that you make goes with your answer. To send another, add a line [file: PATH]."
_MOST_LOOSE = 5  # more files go as one archive
_MOST_BYTES = 50_000_000
_PREVIEW_CHARS = 3000
_MOST_SOURCES = 10


class Writer(Struct, frozen=True):
    """Writes for one user, whose runner it has, and in the language of their request."""

    runner: Runner
    is_in_chinese: bool

    @classmethod
    def answering(cls, runner: Runner, request: str) -> "Writer":
        return cls(runner, is_mostly_chinese(request) or speaks_chinese())

    def words(self, text: str) -> str:
        return in_chinese(text) if self.is_in_chinese else text

    def notice(self, *sentences: str) -> Letter:
        text = self.runner.secrets.redact(paragraphs(*map(self.words, sentences)))
        return Letter(text, is_in_chinese=self.is_in_chinese)

    def is_private(self, run_id: str) -> bool:
        return self.runner.store.sessions.is_private(self.runner.store.session_of(run_id))

    def answer(self, run_id: str) -> Letter:
        if self.is_private(run_id):
            return self.notice(say("answer-is-private", run_id), say("chat-start-anew"))
        result = result_of(self.runner.state_of(run_id), self.runner.store.session_of(run_id))
        named = {name: file_named(self.runner, name) for name in SENDS_A_FILE.findall(result.answer)}
        files, missing = self.packed([*files_made(self.runner, run_id, result.answer), *filter(None, named.values())])
        missing += [say("file-missing-gone", name) for name, file in named.items() if not file]
        closing = "  \n".join(map(self.words, [*self._closing_lines(result), *missing]))
        facts = {"run_id": run_id, "status": result.status, "sources": msgspec.to_builtins(result.sources)}
        text = paragraphs(SENDS_A_FILE.sub("", result.answer).strip(), closing)
        return Letter(text, files=files, is_in_chinese=self.is_in_chinese, facts=facts)

    def asking(self, run_id: str, request: ApprovalRequested) -> Letter:
        if self.is_private(run_id):
            return self.notice(say("request-is-private", run_id))
        if request.kind == "question":
            return Letter(paragraphs(request.preview, self.words(say("chat-how-to-answer", request.id))))
        preview = body_of(request.preview) if request.kind == "diff" else request.preview
        is_long = len(preview) > _PREVIEW_CHARS
        text = paragraphs(
            self.words(request.title),
            preview and fenced(preview[:_PREVIEW_CHARS]),
            self.words(say("preview-goes-on")) if is_long else "",
            self.words(say("chat-how-to-approve", request.id)),
        )
        files = (File("preview.txt", preview.encode()),) if is_long else ()
        return Letter(text, files=files, is_in_chinese=self.is_in_chinese, approval=request.id)

    def packed(self, paths: list[Path]) -> tuple[tuple[File, ...], list[str]]:
        """The files as they are now, and a sentence on each that has to stay."""
        workspace, room, contents, missing = self.runner.host.workspace, _MOST_BYTES, {}, []
        workspace.privacy.look_again()
        for path in dict.fromkeys(paths):
            name = workspace.name_of(path)
            try:
                if workspace.is_private(path):
                    missing.append(say("file-missing-private"))
                elif path.stat().st_size > room:
                    missing.append(say("file-missing-large", name, _MOST_BYTES // 10**6))
                else:
                    contents[name] = path.read_bytes()
                    room -= len(contents[name])
            except OSError:
                missing.append(say("file-missing-gone", name))
        short = {name.rpartition("/")[2]: data for name, data in contents.items()}
        if len(contents) == len(short) <= _MOST_LOOSE:
            return tuple(File(*each) for each in short.items()), missing
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in contents.items():
                archive.writestr(name, data)
        return (File("files.zip", packed.getvalue()),), missing

    def _closing_lines(self, result: Result) -> Iterator[str]:
        paths = list(dict.fromkeys(source.path for source in result.sources))
        for path in paths[:_MOST_SOURCES]:
            places = dict.fromkeys(self.words(source.where) for source in result.sources if source.path == path)
            yield say("source-line", ", ".join(filter(None, [path, *places])))
        if len(paths) > _MOST_SOURCES:
            yield say("more-sources", len(paths) - _MOST_SOURCES)
        if result.unsupported:
            yield say("warning-line", say("unsupported", "; ".join(result.unsupported[:6])))
        if result.status == "cancelled":
            yield say("chat-stopped")
        elif result.status != "ok":
            yield say("not-finished", result.error or result.status)


class OpenRequests:
    """Tells what a run waits for, once each time that it has changed. A run may wait for days."""

    def __init__(self) -> None:
        self._seen: dict[str, int] = {}

    def new_in(self, runner: Runner, run_id: str) -> ApprovalRequested | None:
        if not (events := runner.store.read_run(run_id, self._seen.get(run_id, 0))):
            return None
        self._seen[run_id] = events[-1].seq
        undecided = runner.state_of(run_id).undecided
        return next((each for each in undecided if not runner.store.decisions.on(each.id)), None)

    def forget(self, run_id: str) -> None:
        self._seen.pop(run_id, None)
