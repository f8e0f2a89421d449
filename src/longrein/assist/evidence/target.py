"""The file that a request wants changed: one that it or the conversation identifies."""

from pathlib import Path

from longrein.assist.desk import Desk
from longrein.assist.evidence.file_names import is_spoken_of, likeliest_names, short_names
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
    asked = telling_terms(f"{desk.question} {desk.gist}")
    pointed_to = [path for path in paths if asked & telling_terms(f"{Path(path).stem} {about.get(path, '')}")]
    by_name = short_names([path for path in paths if path in pointed_to or path in recent] or paths)
    listed = "\n".join(f"{name}: {about.get(path, '')}".removesuffix(": ") for name, path in by_name.items())
    text = paragraphs(listed, desk.briefly())
    chosen = desk.choose(FORMS["which file"], text, [*by_name, _NONE]) if paths else _NONE
    spoken_of = [name for name in by_name if is_spoken_of(name, desk.question)]
    if spoken_of and chosen not in spoken_of:  # one of the two is where the new facts come from
        chosen = desk.fill(FORMS["which file"], text, {"type": "string", "enum": [chosen, *spoken_of]}, thinks=True)
    return by_name.get(chosen, "")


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
