"""The workspace's files, as a request names them."""

import re
from collections.abc import Sequence
from pathlib import Path

from longrein.assist.desk import Desk
from longrein.core.messages import text_of
from longrein.core.tokens import clip
from longrein.machine.terms import telling_terms
from longrein.machine.text import folded

_TEXT_ENDINGS = "txt|md|csv|tsv|log|json|jsonl|ya?ml|toml|ini|conf|cfg|xml|html?|py|sql|env|pdf|docx?|xlsx?|pptx?"
_TEXT_ENDINGS += "|rtf|od[tps]|epub|msg|ofd|wps|et|dps|zip"
_PATH = re.compile(
    rf"(?<![\w./:@-])(?:(?:~|\.\.)?/[\w.-]+/[\w./-]*\w|[\w./-]*\w\.(?:{_TEXT_ENDINGS}))(?![\w-])",
    re.ASCII | re.IGNORECASE,
)
_ENDING = re.compile(rf"\w\.(?:{_TEXT_ENDINGS})(?![a-z0-9])", re.IGNORECASE)


def named_files(desk: Desk, text: str) -> tuple[list[str], list[str]]:
    """The files that the text names by path or by name, and the paths in it that lead to none."""

    def find() -> tuple[list[str], list[str]]:
        rest, found = folded(text[:4000]), dict[str, int]()
        if "." not in rest and "/" not in rest:
            return [], []
        names = sorted(desk.workspace.file_names(), key=len, reverse=True)
        for spelling in (str, lambda name: name.rpartition("/")[2]):
            for name in names:
                written = folded(spelling(name))
                alone = rf"(?<![a-z0-9_/.-])(?:\./)?{re.escape(written)}(?![a-z0-9_-])"
                if "." in written and written in rest and (at := re.search(alone, rest)):
                    found[name], rest = at.start(), rest.replace(written, " " * len(written))
        return sorted(found, key=found.__getitem__), _PATH.findall(rest)

    present, absent = desk.look(f"files named in {clip(text, 12)}", find)
    return present, absent


def short_names(paths: Sequence[str]) -> dict[str, str]:
    """The paths by their files' names, where those differ. A model that must begin with the folder goes astray."""
    names = [path.rpartition("/")[2] for path in paths]
    return {name if names.count(name) == 1 else path: path for name, path in zip(names, paths, strict=True)}


def has_file_ending(text: str) -> bool:
    """Whether the text holds the ending of a file's name."""
    # A Chinese name runs into the words before it, so only its ending shows that a file is named.
    return bool(_ENDING.search(text))


def is_spoken_of(path: str, text: str) -> bool:
    """Whether the text has all the words of the file's name."""
    return set() < telling_terms(Path(path).stem) <= telling_terms(text)


def likeliest_names(desk: Desk, most: int, least_shared: int = 0) -> list[str]:
    """Names of files, those that share most words with the request first, and then shallow ones."""

    def find() -> list[str]:
        asked = telling_terms(f"{desk.question[:2000]} {desk.gist}")
        shared = {name: len(asked & telling_terms(name)) for name in desk.workspace.file_names()}
        return sorted((name for name in shared if shared[name] >= least_shared), key=lambda name: -shared[name])[:most]

    return list(desk.look(f"{most} file names", find))


def read_named_files(desk: Desk) -> None:
    """Adds the start of each file that the request names to the facts."""
    for name in named_files(desk, desk.question)[0][:2] if "files_read" in desk.offered else ():
        text = text_of(desk.call("files_read", path=name).parts, numbered=False)
        desk.facts.append(f"[{name}]\n{clip(text, desk.room // 3)}")
