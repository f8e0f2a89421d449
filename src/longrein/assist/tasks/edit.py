"""Changes a file. The model points at lines or cells, and code changes only those and reports what changed."""

import re
from collections import Counter
from difflib import ndiff

from longrein.assist.checks.aim import DoubtError, Numbered, best_fitting
from longrein.assist.checks.answers import not_done
from longrein.assist.checks.edits import edited, invented_figure, passed_over, still_standing
from longrein.assist.desk import Desk, form_of
from longrein.assist.evidence.file_names import has_file_ending, named_files
from longrein.assist.evidence.passages import search
from longrein.assist.evidence.tables import rows_named
from longrein.assist.evidence.target import file_meant, twin_of
from longrein.assist.prompts import FORMS, REMARKS
from longrein.core.messages import Json, Lines
from longrein.core.tokens import text_tokens
from longrein.formats.kinds import document_kind
from longrein.formats.sheets.grid import letters
from longrein.formats.text_file import shared_ends
from longrein.guards.receipts.check import undated
from longrein.machine.terms import telling_terms
from longrein.machine.text import paragraphs
from longrein.tools.output import as_json

_SHOWN_TOKENS, _MOST_EDITS, _MOST_POINTED_OUT = 550, 12, 3
_TEXT: Json = {"type": "string"}
_NEW = "new"


def change_file(desk: Desk) -> str | None:
    present, absent = named_files(desk, desk.question)
    if not present and (absent or has_file_ending(desk.question)):
        return None
    if not (name := file_meant(desk, present)):
        return desk.words("I have changed nothing. Which file do you mean?", "我没有做任何改动。你指的是哪个文件？")
    desk.facts = [each for each in desk.facts if not each.startswith(f"[{name.rpartition('/')[2]}]")]
    read = desk.call("files_read", path=name)
    if read.outcome != "ok":
        return not_done(desk, read)
    if document_kind(name) == "workbook":
        return _change_cells(desk, name)
    if read.data.get("more"):
        places = [each.passage.where for each in search(desk, desk.question, 12) if each.passage.path == name]
        if not (first := re.search(r"lines? (\d+)", " ".join(places))):
            return _left_alone(desk, name)
        read = desk.call("files_read", path=name, start_line=int(first[1]))
    lines = {n: line for part in read.parts if isinstance(part, Lines) for n, line in enumerate(part.lines, part.first)}
    return _change_lines(desk, name, lines, is_named=bool(present))


def _change_lines(desk: Desk, name: str, lines: Numbered, is_named: bool) -> str:
    shown, before, remark = _likeliest(lines, f"{desk.question} {desk.earlier()}"), list(lines.values()), ""
    number = {"enum": list(shown) or [0]}
    shapes = [form_of(line=number, old=_TEXT, new=_TEXT), form_of(line=number, remove=_TEXT)]
    shapes += [form_of(after={"enum": [0, *shown]}, add=_TEXT), form_of(line=number, move_after=number)]
    schema = {"type": "array", "items": {"anyOf": shapes}, "maxItems": _MOST_EDITS}
    listed = "\n".join([f"{name}:", *(f"{n}| {line}" for n, line in shown.items())])
    # Beside a day that the request gives, it would bring the wrong year in January.
    today = desk.today() if undated(listed) != listed and undated(desk.question) == desk.question else ""
    best = [f"{n}| {shown[n]}" for n in best_fitting(desk, shown, least=2)]
    closest = "\n".join([REMARKS["closest"], *best]) if 0 < len(best) <= _MOST_POINTED_OUT < len(shown) else ""
    text = paragraphs(desk.known(), listed, today, desk.requested(), closest)
    for is_first in (True, False):
        edits = desk.fill(FORMS["edits"], paragraphs(text, remark), schema, thinks=is_first) or []
        try:
            after = edited(desk, name, lines, edits, is_named)
            if is_first and (others := passed_over(desk, name, shown, edits)):
                raise DoubtError(others)
            break
        except DoubtError as doubt:
            after, remark = before, REMARKS["wrong edits"].format(as_json(edits), doubt)
    if after == before:
        return _left_alone(desk, name)
    diff = [line for line in ndiff(before, after) if line[0] in "+-"]
    if not is_named and (twin := twin_of(desk, name, [line[2:] for line in diff if line[0] == "-"])):
        return desk.words(
            f"I have changed nothing. Do you mean {name} or {twin}?", f"我没有做任何改动。你指的是 {name} 还是 {twin}？"
        )
    if before:
        result = desk.call("files_edit", path=name, **_smallest_edit(before, after))
    else:
        result = desk.call("files_write", path=name, content="\n".join(after) + "\n")
    if result.outcome != "ok":
        return not_done(desk, result)
    left = [
        desk.words(f"Lines that still have {code}: {count}.", f"还有 {count} 行仍是 {code}，没有改。")
        for code, count in still_standing(before, after).items()
    ]
    return _changed(desk, name, paragraphs("\n".join(["```diff", *diff, "```"]), *left))


def _likeliest(lines: Numbered, request: str) -> Numbered:
    """All of a short file. Of a longer one, its ends, and the lines in and around what is most like the request."""
    asked, terms = telling_terms(request), {number: telling_terms(line) for number, line in lines.items()}
    counts = Counter(term for each in terms.values() for term in each)
    own = {number: sum(1 / counts[term] for term in asked & each) for number, each in terms.items()}
    scores = {n: max(own.get(n + step, 0) / (1 + abs(step)) for step in range(-4, 5)) for n in lines}
    ends, chosen, size = {min(lines, default=0), max(lines, default=0)}, list[int](), 0
    for number in sorted(lines, key=lambda each: (each not in ends, -scores[each], -each)):
        if (size := size + text_tokens(lines[number]) + 2) > _SHOWN_TOKENS and len(chosen) > len(ends):
            break
        chosen.append(number)
    return {number: lines[number] for number in sorted(chosen)}


def _smallest_edit(before: list[str], after: list[str]) -> Json:
    head, tail = shared_ends(before, after)
    while True:
        gone, come = before[head : len(before) - tail], after[head : len(after) - tail]
        is_sound = gone and come and "\n".join(before).count("\n".join(gone)) == 1  # the old text must stand only once
        if is_sound or not (head or tail):
            return {"old": "\n".join(gone), "new": "\n".join(come)}
        head, tail = (head - 1, tail) if head else (head, tail - 1)


def _change_cells(desk: Desk, name: str) -> str:
    if "sheet_edit" not in desk.offered or not (rows := rows_named(desk, name)):
        return _left_alone(desk, name)
    rows.has_headings = True
    cell = form_of(row={"enum": [*map(str, rows.cells), _NEW]}, column={"enum": rows.names}, value=_TEXT)
    text = paragraphs(desk.known(), shown := "\n".join(map(rows.line, rows.cells)), desk.requested())
    cells, new = {}, {}
    for each in desk.fill(FORMS["cells"], text, {"type": "array", "items": cell, "maxItems": 30}, thinks=True) or []:
        at = rows.names.index(each["column"])
        now = "" if each["row"] == _NEW else rows.cells[int(each["row"])][at]
        if invented_figure(desk, each["value"], now, shown):
            return _left_alone(desk, name)
        if each["row"] == _NEW:
            new[rows.columns[at]] = each["value"]
        elif each["value"] != now:
            cells[f"{letters(rows.columns[at])}{each['row']}"] = each["value"]
    change: Json = {"cells": cells} if cells else {}
    if new:
        change |= {"rows": [[new.get(at) for at in range(rows.columns[0], max(new) + 1)]], "after_row": max(rows.cells)}
    if not change:
        return _left_alone(desk, name)
    result = desk.call("sheet_edit", path=name, sheet=rows.sheet, **change)
    if result.outcome != "ok":
        return not_done(desk, result)
    values = ([(cell or "").rpartition(" → ")[2] for cell in row] for row in result.data["rows"])  # without formulas
    return _changed(
        desk, name, "\n".join(f"- {at}: {was} → {now}" if was else f"- {at}: {now}" for at, was, now in values)
    )


def _changed(desk: Desk, name: str, how: str) -> str:
    return paragraphs(desk.words(f"Changed {name}:", f"已修改 {name}："), how)


def _left_alone(desk: Desk, name: str) -> str:
    return desk.words(
        f"I could not work out that change, so {name} is as it was. Say which words or cell should become what.",
        f"我没能确定怎么改，{name} 没有改动。请说明把哪里改成什么。",
    )
