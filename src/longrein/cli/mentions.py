"""`@` in the chat: it completes a workspace file's name, and attaches that file."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from prompt_toolkit.completion import Completion

from longrein.core.errors import ToolError
from longrein.machine.text import folded
from longrein.machine.workspace import Workspace

_AT = r"(?<![A-Za-z0-9._])[@＠]"  # not the one in an e-mail address
_BEING_TYPED = re.compile(rf'{_AT}("[^"\n]*|[^\s"@＠]*)$')
_MENTION = re.compile(rf'{_AT}(?:"([^"\n]+)"|([^\s"@＠]{{1,255}}))')
_MOST_OFFERED = 50
_MOST_LOOKED_AT = 20_000
_MOST_MENTIONS = 50


def completions(before_cursor: str, workspace: Workspace) -> Iterator[Completion]:
    if not (typed := _BEING_TYPED.search(before_cursor[-300:])):
        return
    wanted = folded(typed[1].lstrip('"'))
    names = map(workspace.name_of, islice(workspace.files(), _MOST_LOOKED_AT))
    fitting = (name for name in names if wanted in folded(name) and name.isprintable())
    for name in islice(fitting, _MOST_OFFERED):
        yield Completion(f'"{name}" ' if " " in name else f"{name} ", -len(typed[1]), display=name)


def mentioned(text: str, workspace: Workspace) -> list[str]:
    """The files that the text mentions with @: of each mention, the longest start that is a file."""
    files = []
    for mention in islice(_MENTION.finditer(text), _MOST_MENTIONS):
        starts = [mention[1]] if mention[1] else [mention[2][:end] for end in range(len(mention[2]), 0, -1)]
        for name in starts:
            with suppress(ToolError):
                if os.path.isfile(file := workspace.locate(name)):
                    files.append(str(file))
                    break
    return list(dict.fromkeys(files))
