"""Answers from files that a request names: from all of a short one, and from the best passages of a long one."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from longrein.assist.checks.answers import read
from longrein.assist.desk import Desk
from longrein.assist.evidence.file_names import named_files
from longrein.assist.evidence.passages import PASSAGE_TOKENS, PASSAGES, material_of, search
from longrein.core.messages import text_of
from longrein.core.tokens import clip, text_tokens
from longrein.guards.receipts.citations import NOTHING_FOUND
from longrein.machine.terms import telling_terms
from longrein.machine.text import paragraphs

_WHOLE_FILE_TOKENS = 1900
_MOST_FOLLOWED = 2


class Opened(Struct, frozen=True):
    texts: dict[str, str]  # the start of each file that could be read
    is_whole: bool
    problem: str  # why the first file could not be read, if none could


def open_files(desk: Desk, names: Sequence[str]) -> Opened:
    results = {name: desk.call("files_read", path=name) for name in names[:3]}
    texts = {name: text_of(each.parts, numbered=False) for name, each in results.items() if each.outcome == "ok"}
    is_short = text_tokens("".join(texts.values())) <= min(_WHOLE_FILE_TOKENS, desk.room)
    is_whole = is_short and not any(result.data.get("more") for result in results.values())
    return Opened(texts, is_whole, "" if texts else results[names[0]].text.removeprefix("Error: "))


def read_opened(desk: Desk, opened: Opened) -> str | None:
    """The answer from the opened files, and from the files that a short one points to."""
    texts = dict(opened.texts)
    if not opened.is_whole:
        passages = [each for each in search(desk, desk.question, limit=12).passages if each.path in texts]
        return read(desk, clip(material_of(passages[:PASSAGES]), PASSAGE_TOKENS)) if passages else None
    pointed = [name for name in named_files(desk, "\n".join(texts.values()))[0] if name not in texts]
    if len(pointed) > _MOST_FOLLOWED:
        pointed = [name for name in pointed if telling_terms(Path(name).stem) & telling_terms(desk.question)]
    for name in pointed[:_MOST_FOLLOWED]:
        texts[name] = clip(text_of(desk.call("files_read", path=name).parts, numbered=False), PASSAGE_TOKENS)
    return read(desk, "\n\n".join(f"[{name}]\n{text}" for name, text in texts.items())) if texts else None


def nothing_found(desk: Desk) -> str:
    searches = [each.result for each in desk.run.state.calls.values() if each.result.kind == "passages"]
    unread = dict.fromkeys(note for result in searches for note in result.notes)
    return paragraphs(desk.words(*NOTHING_FOUND), "\n".join(unread))
