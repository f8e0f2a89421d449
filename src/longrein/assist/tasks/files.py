"""A small model's ways to list, change and write files. It writes plain lines, and code builds the call."""

import re
from collections import Counter

from longrein.assist.checks.answers import not_done, sums_checked
from longrein.assist.checks.arguments import briefed
from longrein.assist.desk import Desk
from longrein.assist.evidence.file_names import has_file_ending, likeliest_names, named_files, read_named_files
from longrein.assist.prompts import FORMS, REMARKS
from longrein.assist.request.last_answer import only_keeps_last_answer
from longrein.core.messages import Lines
from longrein.core.tokens import clip, text_tokens
from longrein.formats.kinds import document_kind
from longrein.formats.text_file import shared_ends
from longrein.machine.lenient_json import unfenced
from longrein.machine.terms import telling_terms
from longrein.machine.text import paragraphs

_WHOLE_LINES, _WHOLE_TOKENS = 30, 450
_AROUND = 5
_FAINT, _STRONG = 0.1, 0.45  # of a passage, for a new file to draw on it: alone, and beside the last answer
_NONE = "none of these"
_PROSE_ENDINGS = (".txt", ".md", ".docx")

_PATH_SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}


def list_files(desk: Desk) -> str:
    if any(named_files(desk, desk.question)) and (answer := desk.hand_over("look_up")):  # it is about one of them
        return answer
    listing = desk.call("files_list").text
    return desk.words("Your files:\n\n", "你的文件：\n\n") + "\n".join(f"- {line}" for line in listing.splitlines())


def change_file(desk: Desk) -> str | None:
    present, absent = named_files(desk, desk.question)
    if not present and (absent or has_file_ending(desk.question)):
        return desk.hand_over("write_file")
    if not (name := present[0] if len(present) == 1 else _which_file(desk, present)):
        return desk.words("I have changed nothing. Which file do you mean?", "我没有做任何改动。你指的是哪个文件？")
    _take_last_answer(desk)
    return _changed(desk, name)


def write_file(desk: Desk) -> str | None:
    if not (path := (desk.fill(FORMS["file name"], clip(desk.question, 300), _PATH_SCHEMA) or {}).get("path")):
        return None
    present = named_files(desk, desk.question)[0]
    if path not in present and path.lower().endswith(_PROSE_ENDINGS) and only_keeps_last_answer(desk, path):
        return _saved(desk, path, desk.last.answer)
    if not desk.facts:
        read_named_files(desk, "files_read")
    if not desk.facts and "docs_search" in desk.offered:
        found = desk.call("docs_search", query=clip(desk.question, 300), limit=3)
        if max(found.data.get("strengths", []), default=0) > (_STRONG if desk.is_follow_up else _FAINT):
            desk.facts += [f"[{each.path}] {each.text}" for each in found.sources]
    _take_last_answer(desk)
    if path in present and "files_edit" in desk.offered:
        return _changed(desk, path)
    shape = REMARKS["as a table"] if document_kind(path) == "workbook" else ""
    content = unfenced(desk.ask(FORMS["content"], paragraphs(briefed(desk, []), shape)))
    if not content:
        return desk.words("The text came out too long, so I have written nothing.", "内容太长，没有写入任何文件。")
    return _saved(desk, path, sums_checked(desk, content))


def _take_last_answer(desk: Desk) -> None:
    if desk.is_follow_up and (answer := clip(desk.last.answer, desk.room // 3)) not in desk.facts:
        desk.facts.append(answer)


def _saved(desk: Desk, path: str, content: str) -> str:
    result = desk.call("files_write", path=path, content=f"{content}\n")
    if result.outcome != "ok":
        return not_done(desk, result)
    return desk.words(f"Saved {path}:", f"已保存 {path}：") + f"\n\n{clip(content, 300)}"


def _which_file(desk: Desk, named: list[str]) -> str:
    about = dict.fromkeys(named, "")
    if not named and "docs_search" in desk.offered:
        for passage in desk.call("docs_search", query=clip(desk.question, 300), limit=4).sources:
            about.setdefault(passage.path, clip(" ".join(passage.text.split()), 40))
        if about and next(iter(about)) == desk.last.file:  # the best hit is also what the talk was just about
            return desk.last.file
    for name in likeliest_names(desk, 10) if not named else ():
        about.setdefault(name, "")
    listed = "\n".join(f"{name}: {text}".removesuffix(": ") for name, text in about.items())
    chosen = desk.choose(FORMS["which file"], f"{listed}\n\nRequest: {clip(desk.question, 300)}", [*about, _NONE])
    return "" if chosen == _NONE else chosen


def _changed(desk: Desk, name: str) -> str:
    """Has the model rewrite the lines in question, and makes the smallest edit that comes to the same."""
    if document_kind(name) == "workbook":
        desk.file = name
        if answer := desk.hand_over("change_cells"):
            return answer
    read = desk.call("files_read", path=name)
    if read.outcome != "ok":
        return not_done(desk, read)
    if read.data.get("more") and "docs_search" in desk.offered:
        hits = desk.call("docs_search", query=clip(desk.question, 300), limit=12).sources
        first = next(
            (re.search(r"\d+", each.where) for each in hits if each.path == name and "line" in each.where), None
        )
        read = desk.call("files_read", path=name, start_line=int(first[0])) if first else read
    lines = [line for part in read.parts if isinstance(part, Lines) for line in part.lines]
    start, end = _window(lines, desk.question)
    facts = "Facts:\n" + "\n".join(desk.facts) if desk.facts else ""
    shown = "\n".join(lines[start:end])
    reply = desk.ask(FORMS["rewrite"], paragraphs(facts, f"Text:\n{shown}", f"Request: {clip(desk.question, 400)}"))
    rewritten = reply.partition("Text:\n")[2].strip()
    if not rewritten or (new := _as_lines(rewritten, lines[start:end])) == lines[start:end]:
        return desk.words(
            f"I could not work out that change, so {name} is as it was.", f"我没能确定怎么改，{name} 没有改动。"
        )
    after = [*lines[:start], *new, *lines[end:]]
    head, tail = shared_ends(lines, after)
    gone, come = lines[head : len(lines) - tail], after[head : len(after) - tail]
    while (head or tail) and (not (gone and come) or "\n".join(lines).count("\n".join(gone)) != 1):
        head, tail = (head - 1, tail) if head else (head, tail - 1)  # the text to replace must stand only once
        gone, come = lines[head : len(lines) - tail], after[head : len(after) - tail]
    if lines:
        result = desk.call("files_edit", path=name, old="\n".join(gone), new="\n".join(come))
    else:
        result = desk.call("files_write", path=name, content="\n".join(come) + "\n")
    if result.outcome != "ok":
        return not_done(desk, result)
    diff = [f"- {line}" for line in gone if line not in come] + [f"+ {line}" for line in come if line not in gone]
    return desk.words(f"Changed {name}:", f"已修改 {name}：") + "\n\n```diff\n" + "\n".join(diff) + "\n```"


def _window(lines: list[str], request: str) -> tuple[int, int]:
    """All of a short file. Of a longer one, the lines around the one that is most like the request, or else its end."""
    if len(lines) <= _WHOLE_LINES and text_tokens("\n".join(lines)) <= _WHOLE_TOKENS:
        return 0, len(lines)
    asked, terms = telling_terms(request), [telling_terms(line) for line in lines]
    counts = Counter(term for each in terms for term in each)
    best = max(range(len(lines)), key=lambda number: (sum(1 / counts[term] for term in asked & terms[number]), number))
    reach = _AROUND
    while reach and text_tokens("\n".join(lines[max(0, best - reach) : best + reach + 1])) > _WHOLE_TOKENS:
        reach -= 1
    return max(0, best - reach), min(len(lines), best + reach + 1)


def _as_lines(rewritten: str, old: list[str]) -> list[str]:
    """The rewritten text as lines, with the white space that the old ones began and ended with."""
    text = "\n".join(old)
    bare = rewritten if text.lstrip().startswith("```") else unfenced(rewritten)
    return (text[: len(text) - len(text.lstrip())] + bare + text[len(text.rstrip()) :]).split("\n")
