"""Answers from documents and notes. A fact is copied out at once, and anything less plain is thought about."""

import re
from collections.abc import Sequence
from pathlib import Path

from longrein.assist.checks.answers import calculated, given, is_a_sum, read
from longrein.assist.desk import Desk
from longrein.assist.evidence.file_names import named_files
from longrein.assist.evidence.passages import (
    FAINT,
    PASSAGES,
    STRONG,
    WEAK,
    is_part_of_table,
    is_table,
    look,
    material_of,
    rivals_of,
    search,
    strength,
)
from longrein.assist.prompts import FORMS
from longrein.core.messages import Source, text_of
from longrein.core.tokens import clip, text_tokens
from longrein.formats.amounts import amounts_in
from longrein.guards.receipts.check import undated
from longrein.guards.receipts.numbers import numbers_in
from longrein.machine.terms import telling_terms
from longrein.machine.text import paragraphs

_FIGURES_AND_SIGNS = re.compile(r"[(-]{0,9}\d(?:[\d.,()+*/^ -]*[\d)])?")
_SHORT_TOKENS, _WHOLE_FILE_TOKENS = 600, 1900  # of a file that is read whole: one that is likely, and one that is named


def look_up(desk: Desk) -> str | None:
    """The answer from the files. For a change that follows, their passages become facts, and the answer is empty."""
    present, absent = named_files(desk, desk.question)
    if len(present) == 1 and is_table(present[0]) and "sql_query" in desk.offered:
        return None
    if (present or absent) and "files_read" in desk.offered and not desk.is_first_step:
        return _in_named_files(desk, present or absent)
    passages = _about(desk, present[:2] or [desk.place] * bool(desk.place))
    if desk.is_first_step:
        desk.facts.append(material_of(passages))
        return ""
    may_be_copied = _may_be_copied(desk, passages)
    answer = _read(desk, passages, None if may_be_copied else True)
    if answer and not (may_be_copied and "=" in answer):  # a sum was not copied, so it gets thought about
        return answer
    others = _readable(desk, [each.passage for each in desk.matches if each.strength >= FAINT])
    others = [each for each in others if not any(each.text in seen.text for seen in passages)]
    wider = [*passages[:2], *others[:2]] if may_be_copied else others[:3]
    return _read(desk, wider, True) if wider else None


def _may_be_copied(desk: Desk, passages: list[Source]) -> bool:
    """Whether the request brings nothing to work with, and the passages do not compete."""
    has_rivals = passages and rivals_of(passages[0].path, desk.matches)
    return not (desk.turns or has_rivals or any(numbers_in(undated(desk.question))))


def _about(desk: Desk, names: list[str]) -> list[Source]:
    """What to read: these documents and their rivals, what else matches well, and what the last answer rested on."""
    least = max(FAINT, min(WEAK, 0.6 * strength(desk.matches)))
    matched = [each.passage for each in desk.matches if each.strength >= least]
    is_plain = strength(desk.matches) >= STRONG and _may_be_copied(desk, matched)
    if is_plain and (not names or any(each.path in names for each in matched)):
        return _readable(desk, matched)[:PASSAGES]
    names = [*names, *(rival for name in names for rival in rivals_of(name, desk.matches)[:1])]
    others = [*(desk.turns[-1].passages[:1] if desk.turns else ()), *matched]
    others = [each for each in dict.fromkeys(_readable(desk, others)) if each.path not in names]
    return [*(each for name in names for each in _of_document(desk, name)), *others[: PASSAGES - 1]]


def note_related(desk: Desk) -> str:
    """A change may lean on another file, or on what an earlier answer rested on."""
    look(desk)
    cited = [each for turn in reversed(desk.turns) for each in turn.passages[:1]][:2]
    best = sorted(desk.matches, key=lambda each: -each.strength)
    cited += [each.passage for at, each in enumerate(best) if each.strength >= (FAINT if at < 2 else WEAK)]
    desk.facts += [material_of([each], 250) for each in list(dict.fromkeys(_readable(desk, cited)))[:3]]
    return ""


def _of_document(desk: Desk, name: str) -> list[Source]:
    """All of a short document, or the likeliest passages of a long one."""
    if not name or is_table(name) or "files_read" not in desk.offered:
        return []
    result = desk.call("files_read", path=name)
    text = text_of(result.parts, numbered=False)
    if result.outcome == "ok" and not result.data.get("more") and text_tokens(text) <= _SHORT_TOKENS:
        return [Source(name, "", text)]
    query = paragraphs(desk.question, desk.gist, Path(name).stem)
    return [each.passage for each in search(desk, query, 12) if each.passage.path == name][:3]


def work_out(desk: Desk) -> str | None:
    """The answer to a sum whose figures are in the request or the conversation, but for a rate that a file may have."""
    if not desk.is_first_step and (direct := calculated(desk, desk.question)):
        return direct
    # With the result at hand, a thought would only work it out again by hand.
    if (worked := calculated(desk, written_sum(desk))) and (answer := read(desk, worked, False, FORMS["put in words"])):
        return answer
    goes_on_in_files = desk.turns and desk.turns[-1].files and not any(amounts_in(desk.question))
    if goes_on_in_files or not any(numbers_in(undated(given(desk)))):
        return None
    found = desk.matches or ([] if desk.turns else search(desk, desk.question))
    likely = [each.passage.path for each in found[:1] if each.strength >= FAINT and not desk.turns]
    cited = _readable(desk, desk.turns[-1].passages[:2]) if desk.turns else []
    material = material_of([*cited, *(each for name in likely for each in _of_document(desk, name))])
    answer = read(desk, material, True, FORMS["solve"])
    return answer if answer and any(map(str.isdigit, answer)) else None


def written_sum(desk: Desk) -> str:
    """The expression that the request writes out, if that holds all of its figures."""
    runs = _FIGURES_AND_SIGNS.findall(undated(desk.question).replace("×", "*").replace("÷", "/"))
    return runs[0] if len(runs) == 1 and is_a_sum(runs[0]) and not (desk.turns or desk.is_first_step) else ""


def recall(desk: Desk) -> str | None:
    """Answers from general knowledge, unless the files have the answer."""
    # From the request alone, a question about the user's own articles looks like general knowledge.
    passages = _about(desk, [])
    answer = _read(desk, passages, None) if passages else None
    return answer or ("" if desk.is_first_step else desk.converse())


def _readable(desk: Desk, passages: list[Source]) -> list[Source]:
    """Without parts of tables, from which a count or a total would be wrong."""
    return [each for each in passages if "sql_query" not in desk.offered or not is_part_of_table(desk, each)]


def _read(desk: Desk, passages: list[Source], thinks: bool | None) -> str | None:
    notes = ["[The user's notes] " + text.partition("\n")[2] for text in desk.run.conversation.notes]
    material = "\n".join([*notes, material_of(passages)]).strip()
    return read(desk, material, thinks) if material else None


def _in_named_files(desk: Desk, names: Sequence[str]) -> str | None:
    """The answer from all of short files and those that they point to, or from the best passages of long ones."""
    results = {name: desk.call("files_read", path=name) for name in names[:3]}
    texts = {name: text_of(each.parts, numbered=False) for name, each in results.items() if each.outcome == "ok"}
    if not texts:
        problem = results[names[0]].text.removeprefix("Error: ")
        return desk.words(f"I cannot read it: {problem}", f"无法读取：{problem}")
    is_long = text_tokens("".join(texts.values())) > min(_WHOLE_FILE_TOKENS, desk.room)
    if is_long or any(result.data.get("more") for result in results.values()):
        passages = [each.passage for each in search(desk, desk.question, 12) if each.passage.path in texts]
        return read(desk, material_of(passages[:PASSAGES]), None) if passages else None
    pointed = [name for name in named_files(desk, "\n".join(texts.values()))[0] if name not in texts]
    pointed.sort(key=lambda name: -len(telling_terms(name) & telling_terms(desk.question)))
    for name in pointed[:2]:
        texts[name] = clip(text_of(desk.call("files_read", path=name).parts, numbered=False), 900)
    return read(desk, "\n\n".join(f"[{name}]\n{text}" for name, text in texts.items()), None)
