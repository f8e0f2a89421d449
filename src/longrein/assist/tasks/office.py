"""Compares two versions of a document, and fills a template from a table. The model only says which files."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import chain, combinations
from pathlib import Path

from longrein.assist.checks.answers import not_done
from longrein.assist.desk import Desk, form_of
from longrein.assist.evidence.file_names import has_file_ending, likeliest_names, named_files
from longrein.assist.prompts import FORMS, Form
from longrein.core.errors import ToolError
from longrein.core.messages import Json, text_of
from longrein.core.tokens import clip
from longrein.formats.documents import text_form
from longrein.formats.kinds import document_kind, kind_of
from longrein.formats.placeholders import PLACEHOLDER
from longrein.machine.encoding import decode
from longrein.machine.language import in_chinese
from longrein.machine.paths import numbered_names
from longrein.machine.terms import telling_terms
from longrein.machine.text import paragraphs

_MOST_FILES, _MOST_LISTED, _LOOKED_AT_BYTES = 12, 30, 200_000
_KINDS = {"changed": "修改", "added": "新增", "removed": "删除", "moved": "移动", "renumbered": "改编号"}
_OF_MANY = re.compile(r"(?i)\b(each|every|all|per)\b|everyone|merge|template|fill|letters|每|各|批量|模板|所有|填")
_OF_VERSIONS = re.compile(r"(?i)version|draft|[版稿]")
_NAMES_SOMEONE = re.compile(r"(?i)name|customer|client|company|[名称]|客户|单位|公司|[人员]$")
_OF_CHANGES = re.compile(r"(?i)chang|differ|compar|version|revis|redline|amend|against|改|比|差|区别|不同|不一样|版")
_TEMPLATES = (".docx", ".dotx", ".pdf", ".md", ".txt")


def office_task(desk: Desk) -> str:
    """Which of the two tasks the request is, if either. The model is asked only where words and files allow it."""
    request = f"Request: {clip(desk.question, 150)}"
    could_fill = "docs_fill" in desk.offered and _OF_MANY.search(f"{request} {desk.gist}") and _tables(desk)
    if could_fill and _templates(desk) and desk.classify(FORMS["how many files"], request) == "each":
        return "fill"
    if "docs_compare" in desk.offered and _OF_CHANGES.search(f"{request} {desk.gist}") and _versions(desk):
        desk.differences = desk.classify(FORMS["differences"], request)
    return "" if desk.differences == "other" else "compare"


def _spoken_of(desk: Desk) -> list[str]:
    return list(dict.fromkeys([*named_files(desk, desk.question)[0], *likeliest_names(desk, _MOST_FILES, 1)]))


def _likely(desk: Desk, fits: Callable[[str], object]) -> list[str]:
    """The files of a kind that the request names, or else the likeliest."""
    named = list(filter(fits, named_files(desk, desk.question)[0]))
    return named or list(filter(fits, likeliest_names(desk, 3 * _MOST_FILES)))[:_MOST_FILES]


def _tables(desk: Desk) -> list[str]:
    return _likely(desk, lambda name: kind_of(Path(name), peek=False))


def _templates(desk: Desk) -> list[str]:
    def has_blanks(name: str) -> bool:
        if name.lower().endswith(".pdf"):
            return b"/AcroForm" in _start_of(desk, name, as_text=False) or name in named
        return bool(PLACEHOLDER.search(decode(_start_of(desk, name)) or ""))

    named, names = named_files(desk, desk.question)[0], _likely(desk, lambda name: name.lower().endswith(_TEMPLATES))
    return list(desk.look("templates", lambda: list(filter(has_blanks, names)))) if names else []


def _versions(desk: Desk) -> list[str]:
    """The documents that the request names; or else those that it speaks of, and that are much like another."""
    if len(named := named_files(desk, desk.question)[0]) > 1:
        return named
    names = _spoken_of(desk) + (likeliest_names(desk, 2 * _MOST_FILES) if _OF_VERSIONS.search(desk.question) else [])
    names = [name for name in dict.fromkeys(names) if not kind_of(Path(name), peek=False)][:_MOST_FILES]

    def alike() -> list[str]:
        terms = {name: telling_terms(decode(_start_of(desk, name)) or "") for name in names}
        pairs = (
            pair
            for pair in combinations(names, 2)
            if 2 * len(terms[pair[0]] & terms[pair[1]]) > len(terms[pair[0]] | terms[pair[1]])
        )
        return sorted({*chain(*pairs)}, key=lambda name: (Path(name).stem, name))  # a later one mostly adds to the name

    return list(desk.look("versions", alike)) if len(names) > 1 else []


def _start_of(desk: Desk, name: str, as_text: bool = True) -> bytes:
    with suppress(ToolError, OSError):
        file = desk.workspace.locate(name)
        with (text_form(file, name, desk.host.settings.home) if as_text else file).open("rb") as opened:
            return opened.read(_LOOKED_AT_BYTES)
    return b""


def compare(desk: Desk) -> str | None:
    named, names = named_files(desk, desk.question)[0], _versions(desk)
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
    rest = desk.question
    for name in named:
        rest = rest.replace(name, "").replace(Path(name).name, "")
    if has_file_ending(rest):
        wanted = desk.fill(FORMS["file name"], clip(desk.question, 300), form_of(path={"type": "string"})) or {}
        if document_kind(path := wanted.get("path", "")) == "word" and path in rest:
            return str(path)
    if desk.differences != "saved":
        return ""
    stem = str(Path(later).with_suffix("")) + desk.words("-compared", "-对比")
    free = numbered_names(stem, ".docx")
    return str(desk.look("free name", lambda: next(each for each in free if not (desk.workspace.root / each).exists())))


def _difference(desk: Desk, place: str, kind: str, figures: str, text: str) -> str:
    text = re.sub(r"[*_~`]", r"\\\g<0>", clip(text, 150))
    text = re.sub(r"\{\+\s*(.*?)\s*\+\}", r" **\1** ", re.sub(r"\[-\s*(.*?)\s*-\]", r" ~~\1~~ ", text))
    where = in_chinese(place) if desk.is_in_chinese else place
    opening = desk.words(", ", "，").join(filter(None, [where, desk.words(kind, _KINDS[kind]), figures]))
    return f"- {opening}{desk.words(': ', '：')}{' '.join(text.split())}"


def fill(desk: Desk) -> str | None:
    templates, tables = _templates(desk), _tables(desk)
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
    return "{{" + str(next(filter(_NAMES_SOMEONE.search, names), names[0])) + "}}"


def _asked(desk: Desk, form: Form, names: list[str], **answers: Json) -> Json | None:
    chosen: Json | None = desk.fill(form, paragraphs(f"Files: {', '.join(names)}", desk.briefly()), form_of(**answers))
    return chosen


def _summary(desk: Desk, data: Json) -> str:
    return "\n".join(map(in_chinese if desk.is_in_chinese else str, data["summary"]))
