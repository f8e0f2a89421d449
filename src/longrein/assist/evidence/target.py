"""The file that a request wants changed: one that it or the conversation identifies."""

from longrein.assist.desk import Desk
from longrein.assist.evidence.file_names import likeliest_names, short_names
from longrein.assist.evidence.passages import excerpt
from longrein.assist.prompts import FORMS
from longrein.formats.kinds import document_kind
from longrein.machine.terms import telling_terms
from longrein.machine.text import paragraphs

_NONE = "none of these"


def file_meant(desk: Desk, named: list[str]) -> str:
    """Empty if nothing points to one."""
    if len(named) == 1:
        return named[0]
    recent = [name for turn in reversed(desk.turns) for name in turn.files]
    about = {each.passage.path: excerpt(each.passage, desk.question) for each in reversed(desk.matches)}
    about |= {name: turn.said for turn in desk.turns for name in turn.opened}
    likely = named or [
        *recent,
        *(each.passage.path for each in desk.matches),
        *likeliest_names(desk, 3, least_shared=1),
    ]
    paths = [name for name in dict.fromkeys(likely) if document_kind(name) in ("", "word", "workbook", "html")][:5]
    by_name = short_names(paths)
    listed = "\n".join(f"{name}: {about.get(path, '')}".removesuffix(": ") for name, path in by_name.items())
    text = paragraphs(listed, desk.briefly())
    return by_name.get(desk.choose(FORMS["which file"], text, [*by_name, _NONE]), "") if paths else ""


def twin_of(desk: Desk, name: str, lines: list[str]) -> str:
    """Another file that has these same lines, and that the request and the conversation point to just as well."""
    asked, recent = telling_terms(desk.question), {each for turn in desk.turns for each in turn.files}
    own = len(asked & telling_terms(name))
    for other in (each.passage for each in desk.matches if each.passage.path != name and name not in recent):
        if (
            lines
            and all(line.strip() in other.text for line in lines)
            and len(asked & telling_terms(other.path)) >= own
        ):
            return other.path
    return ""
