"""Compares two versions of a document, and fills a template from a table. The model only says which files."""

import re
from itertools import count
from pathlib import Path

from longrein.assist.checks.answers import not_done
from longrein.assist.desk import Desk, form_of
from longrein.assist.evidence.file_names import has_file_ending, likeliest_names, named_files
from longrein.assist.prompts import FORMS, Form
from longrein.core.messages import Json, text_of
from longrein.core.tokens import clip
from longrein.formats.kinds import document_kind, kind_of
from longrein.formats.placeholders import PLACEHOLDER
from longrein.machine.language import in_chinese
from longrein.machine.text import paragraphs

_MOST_FILES, _MOST_LISTED = 20, 30
_KINDS = {"changed": "修改", "added": "新增", "removed": "删除", "moved": "移动", "renumbered": "改编号"}
_TEMPLATES = (".docx", ".dotx", ".pdf", ".md", ".txt")


def compare(desk: Desk) -> str | None:
    named = named_files(desk, desk.question)[0]
    names = named if len(named) > 1 else [*named, *likeliest_names(desk, _MOST_FILES)]
    if (
        len(names := [name for name in dict.fromkeys(names) if not kind_of(Path(name), peek=False) or name in named])
        < 2
    ):
        return None
    chosen = _asked(desk, FORMS["versions"], names, earlier={"enum": names}, later={"enum": names})
    if not chosen or chosen["earlier"] == chosen["later"]:
        return None
    out = _marked_copy(desk, chosen["later"], named)
    result = desk.call("docs_compare", old=chosen["earlier"], new=chosen["later"], **({"out": out} if out else {}))
    if result.outcome != "ok":
        return not_done(desk, result)
    rows = result.data["rows"]
    lines = [_difference(desk, *row) for row in rows[:_MOST_LISTED]]
    if more := len(rows) - len(lines):
        lines.append(desk.words(f"- And {more} more, in the table.", f"- 另有 {more} 处，见表格。"))
    return paragraphs(_summary(desk, result.data), "\n".join(lines))


def _marked_copy(desk: Desk, later: str, named: list[str]) -> str:
    """Where to save the differences as tracked changes, if the request wants that."""
    if desk.classify(FORMS["marked copy"]) == "list":
        return ""
    rest = desk.question
    for name in named:
        rest = rest.replace(name, "").replace(Path(name).name, "")
    if has_file_ending(rest):
        wanted = desk.fill(FORMS["file name"], clip(desk.question, 300), form_of(path={"type": "string"})) or {}
        if document_kind(path := wanted.get("path", "")) == "word" and path in rest:
            return str(path)
    stem = str(Path(later).with_suffix("")) + desk.words("-compared", "-对比")
    free = (f"{stem}-{number}.docx" if number > 1 else f"{stem}.docx" for number in count(1))
    return str(desk.look("free name", lambda: next(each for each in free if not (desk.workspace.root / each).exists())))


def _difference(desk: Desk, place: str, kind: str, figures: str, text: str) -> str:
    text = re.sub(r"[*_~`]", r"\\\g<0>", clip(text, 150))
    text = re.sub(r"\{\+\s*(.*?)\s*\+\}", r" **\1** ", re.sub(r"\[-\s*(.*?)\s*-\]", r" ~~\1~~ ", text))
    where = in_chinese(place) if desk.is_in_chinese else place
    opening = desk.words(", ", "，").join(filter(None, [where, desk.words(kind, _KINDS[kind]), figures]))
    return f"- {opening}{desk.words(': ', '：')}{' '.join(text.split())}"


def fill(desk: Desk) -> str | None:
    named, near = named_files(desk, desk.question)[0], likeliest_names(desk, 3 * _MOST_FILES)

    def among(fits: list[str]) -> list[str]:
        return [name for name in named if name in fits] or fits[:_MOST_FILES]

    names = list(dict.fromkeys([*named, *near]))
    templates = among([name for name in names if name.lower().endswith(_TEMPLATES)])
    tables = among([name for name in names if kind_of(Path(name), peek=False)])
    if not (templates and tables):
        return None
    choices: dict[str, Json] = {
        "template": {"enum": templates},
        "table": {"enum": tables},
        "folder": {"type": "string", "maxLength": 40},
    }
    chosen = _asked(
        desk, FORMS["letters"], [*templates, *tables], **choices, format={"enum": ["same as the template", "PDF"]}
    )
    if not chosen:
        return None
    template = chosen["template"]
    is_pdf = template.lower().endswith(".pdf") or (chosen["format"] == "PDF" and "pdf" in desk.question.lower())
    ending = ".pdf" if is_pdf else Path(template).suffix.replace("dotx", "docx")
    folder = re.sub(r"[{}]", "", chosen["folder"]).strip("/. ") or Path(template).stem
    out = f"{folder}/{_file_name(desk, template)}{ending}"
    result = desk.call("docs_fill", template=template, table=chosen["table"], out=out)
    return _summary(desk, result.data) if result.outcome == "ok" else not_done(desk, result)


def _file_name(desk: Desk, template: str) -> str:
    """The placeholder that says whom a file is for. With none, files are numbered after their template."""
    text = text_of(desk.call("files_read", path=template).parts, numbered=False)
    if not (names := list(dict.fromkeys(PLACEHOLDER.findall(text)))):
        return Path(template).stem
    name = desk.choose(FORMS["addressee"], ", ".join(names), names[::-1]) if len(names) > 1 else names[0]
    return "{{" + name + "}}"


def _asked(desk: Desk, form: Form, names: list[str], **answers: Json) -> Json | None:
    chosen: Json | None = desk.fill(form, paragraphs(f"Files: {', '.join(names)}", desk.briefly()), form_of(**answers))
    return chosen


def _summary(desk: Desk, data: Json) -> str:
    return "\n".join(map(in_chinese if desk.is_in_chinese else str, data["summary"]))
