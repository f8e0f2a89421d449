"""Talking, and looking things up. Code does the looking: documents, tables and notes compete in one search."""

import re
from itertools import takewhile
from pathlib import Path

from longrein.assist.checks.answers import read
from longrein.assist.desk import Desk
from longrein.assist.evidence.file_names import named_files
from longrein.assist.evidence.files import nothing_found, open_files, read_opened
from longrein.assist.evidence.passages import (
    PASSAGE_TOKENS,
    Found,
    is_table,
    material_of,
    needed,
    needed_after_all,
    search,
)
from longrein.assist.prompts import FORMS
from longrein.core.messages import Source
from longrein.core.tokens import clip
from longrein.formats.kinds import kind_of
from longrein.machine.terms import telling_terms
from longrein.machine.text import paragraphs

_STRONG = 0.45  # of a passage, for it to be read though the request did not seem to be about the files
_FEW_TERMS, _TERMS_OF_A_GREETING = 4, 2
_WEAK = 0.15  # below which an answer from it is checked by a second question


def look_up(desk: Desk) -> str:
    if (answer := _in_named_files(desk)) is not None:
        return answer
    found = search(desk, paragraphs(desk.question, _question_before(desk)))
    answer = desk.hand_over("count") if _leads_to_large_table(desk, found.passages) else None
    if not (answer := answer or _in_passages(desk, found)) and not found.strength and desk.mood() == "small_talk":
        desk.converse()
    return answer or nothing_found(desk)


def talk(desk: Desk) -> str:
    """Replies to small talk, unless it holds a question that the files answer."""
    # A greeting in front of a question makes it look like talk.
    if desk.last.file:
        return _follow_up_from_files(desk) or desk.converse()
    may_ask = re.search("[?？]", desk.question) and len(telling_terms(desk.question)) > _TERMS_OF_A_GREETING
    answer = in_files_after_all(desk) if may_ask and desk.mood() == "question" else None
    return answer or desk.converse()


def general(desk: Desk) -> str | None:
    """Answers from general knowledge, unless the files have the answer."""
    # From the request alone, a question about the user's own articles looks like general knowledge.
    answer = _follow_up_from_files(desk) if desk.is_follow_up else None
    return answer or in_files_after_all(desk) or desk.converse()


def _follow_up_from_files(desk: Desk) -> str | None:
    """The answer from the files, for a question that follows an answer from them."""
    # Asked more about an answer from the files, the model would make up the rest of what they say.
    if not (desk.last.file and desk.mood() == "question"):
        return None
    found = search(desk, paragraphs(desk.question, _question_before(desk)))
    return _read(desk, found.passages, found.strength)


def _question_before(desk: Desk) -> str:
    """The question before, if this request is too short to be on a subject of its own."""
    return desk.leant_on if len(telling_terms(desk.question)) <= _FEW_TERMS else ""


def in_files_after_all(desk: Desk) -> str | None:
    """For a request that was taken for other work: the answer, if a file plainly has it."""
    found = search(desk, desk.question)
    passages = found.passages if found.strength >= _STRONG else needed_after_all(desk, found)
    answer = _read(desk, passages, max(found.strength, _WEAK)) if passages else None
    if passages and not answer and any(map(is_table, found.passages)):
        answer = desk.hand_over("count")
    return answer


def _in_passages(desk: Desk, found: Found) -> str | None:
    passages = found.passages
    if answer := _read(desk, passages, found.strength):
        return answer
    if "second_search" not in desk.without and "docs_search" in desk.offered:
        seen = clip(material_of(passages[:2]), 300) if found.strength >= _WEAK else ""
        words = desk.ask(FORMS["other words"], paragraphs(seen, f"Question: {clip(desk.question, 150)}"))
        again = search(desk, f"{desk.question} {words}")
        new = [each for each in again.passages if each not in passages]
        if new and (answer := _read(desk, [*new[:3], *passages[:1]], again.strength)):
            return answer
        # Where a document is plainly the one meant, a query on a stray table would only make an answer up.
        if found.strength < _WEAK:
            passages = [*passages, *new]
    has_table = any(map(is_table, passages))
    return desk.hand_over("count") if has_table or not passages else None


def _in_named_files(desk: Desk) -> str | None:
    present, absent = named_files(desk, desk.question)
    if "files_read" not in desk.offered or not (present or absent):
        return None
    is_one_table = len(present) == 1 and kind_of(Path(present[0]), peek=False)
    if is_one_table and (answer := desk.hand_over("count")):
        return answer
    opened = open_files(desk, present or absent)
    if opened.problem:
        return desk.words(f"I cannot read it: {opened.problem}", f"无法读取：{opened.problem}")
    answer = read_opened(desk, opened) if opened.is_whole else None
    if answer is None and any(kind_of(Path(name), peek=False) for name in opened.texts):
        answer = desk.hand_over("count")
    if answer is None and not opened.is_whole:
        answer = read_opened(desk, opened)
    return answer or nothing_found(desk)


def _leads_to_large_table(desk: Desk, passages: list[Source]) -> bool:
    """Whether part of a large table is among the tables that lead the passages."""
    # A small table may only give the names for a large one's codes.
    return any(_is_part_of_table(desk, each) for each in takewhile(is_table, passages))


def _is_part_of_table(desk: Desk, passage: Source) -> bool:
    if not is_table(passage):
        return False
    size = desk.look("size", lambda: desk.workspace.locate(passage.path).stat().st_size)
    return bool(size > 2 * len(passage.text.encode()))


def _read(desk: Desk, passages: list[Source], strength: float) -> str | None:
    """The answer from these passages and the user's notes."""
    # A count or a total from some of a table's rows would be wrong, so those are read last, and only if they fit well.
    if "count" in desk.tasks and not (desk.has_tried("count") and strength >= _STRONG):
        passages = [each for each in passages if not _is_part_of_table(desk, each)]
    notes = ["[The user's notes] " + text.partition("\n")[2] for text in desk.run.conversation.notes]
    material = "\n".join([*notes, clip(material_of(passages), PASSAGE_TOKENS)]).strip()
    before = _question_before(desk) and f"The question before: {desk.leant_on}"
    if not material or not (answer := read(desk, paragraphs(material, before))):
        return None
    is_doubtful = strength < _WEAK and not notes and "relevance" not in desk.without
    return None if is_doubtful and not needed(desk, passages, answer) else answer
