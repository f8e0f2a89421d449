"""The workspace as a small model needs it: its files named in the prompt, and one that the user names already read."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.core.hooks import Middleware
from longrein.core.messages import HARNESS, Reply, ToolCall
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.tokens import text_tokens
from longrein.formats.lines import pieces
from longrein.host.patterns import lazy_pattern
from longrein.host.text import HAN, folded
from longrein.host.workspace import Workspace
from longrein.kits.assist.parts import Help

LISTING_TOKENS = 130
FIRST_REQUEST_TOKENS = 1100  # by our estimate; under 1,000 real ones
MOST_PREFETCHED = 3
_LATER_TOKENS = 600
_MOST_CONSIDERED = 2000

_TEXT_ENDINGS = "txt|md|csv|tsv|log|json|jsonl|ya?ml|toml|ini|conf|cfg|xml|html?|py|sql|rst|env"
_PATH = lazy_pattern(
    rf"(?<![\w./:@-])(?:(?:~|\.\.)?/[\w.-]+/[\w./-]*\w|[\w./-]*\w\.(?:{_TEXT_ENDINGS}))(?![\w-])",
    re.ASCII | re.IGNORECASE,
)
_MAKES_A_FILE = lazy_pattern(
    r"\b(write|save|create|export|make|generate)\b|写(?![了的着])|保存|创建|新建|导出|生成", re.IGNORECASE
)


def listing(workspace: Workspace) -> str:
    """File names, shallow ones first, with the title of a Markdown file, since people call a file by its title."""
    entries: list[str] = []
    for file in workspace.files():
        name = workspace.name_of(file)
        title = title_of(workspace, name)
        entries.append(f"{name} ({title})" if title and folded(title) not in folded(name) else name)
        if text_tokens(", ".join(entries)) > LISTING_TOKENS:
            entries[-1] = "and more"
            break
    return " ".join(", ".join(entries).split())


def named_files(text: str, workspace: Workspace) -> list[str]:
    """Files that the text names: by path, by name or by title. Paths that lead nowhere count too."""
    text, found = text[:2000], dict[str, int]()
    rest = folded(text)
    names = [workspace.name_of(file) for file in islice(workspace.files(), _MOST_CONSIDERED)]
    for spelling in (str, lambda name: PurePosixPath(name).name):
        for name in sorted(names, key=len, reverse=True):
            written = folded(spelling(name))
            if "." in written and written in rest and (at := _as_a_word(written, rest)):
                found[name], rest = at.start(), rest.replace(written, " " * len(written))
    for path in _PATH.finditer(rest):
        found.setdefault(text[path.start() : path.end()] if len(rest) == len(text) else path[0], path.start())
    return sorted(found, key=found.__getitem__) or _by_title(rest, names, workspace)


def files_to_read(request: str, workspace: Workspace) -> list[str]:
    """Not those that the request is about to make."""
    is_making = _MAKES_A_FILE.search(request[:2000])
    return [path for path in named_files(request, workspace) if not is_making or os.path.exists(workspace.root / path)]


def _by_title(text: str, names: list[str], workspace: Workspace) -> list[str]:
    """The one file whose stem, or the end of whose Chinese title (周报 of 本周周报), the text uses."""
    fitting = []
    for name in names[:50]:
        stem, title = folded(PurePosixPath(name).stem), title_of(workspace, name)
        handles = [stem] if len(stem) > (3 if stem.isascii() else 1) else []
        handles += re.findall(f"[{HAN}]{{2}}$", title)
        if any(_as_a_word(handle, text) for handle in handles):
            fitting.append(name)
    return fitting if len(fitting) == 1 else []


def _as_a_word(word: str, text: str) -> re.Match[str] | None:
    return re.search(rf"(?<![a-z0-9_/.-])(?:\./)?{re.escape(word)}(?![a-z0-9_-])", text)


def title_of(workspace: Workspace, name: str) -> str:
    if name.endswith(".md") and not workspace.is_private(workspace.root / name):
        with suppress(ToolError):
            for _, _, line in islice(pieces(workspace.locate(name), name), 1):
                return line.strip("# \n")[:30] if line.startswith("#") else ""
    return ""


class Prefetch(Middleware, Struct, frozen=True):
    """Takes the obvious step for the model. It is an ordinary call: logged, checked and bounded like any other."""

    phase = "assist"
    help: Help

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        state = run.state
        if state.steps or not request.may_call or "files_read" not in self.help.host.tools.tools:
            return proceed(request)
        if not self.help.gives("prefetch", run) or all(spec.name != "files_read" for spec in request.tools):
            return proceed(request)
        paths = self._followed(run) if state.calls else files_to_read(state.input, self.help.host.workspace)
        read = [each.call.arguments.get("path") for each in state.calls.values()]
        calls, room = [], FIRST_REQUEST_TOKENS - request.estimate()
        if room < 0 or len(request.messages) > 3:  # there is no small first request left to keep small
            room = _LATER_TOKENS
        for path in [path for path in paths if path not in read][: MOST_PREFETCHED - len(read)]:
            if (room := room - self._tokens(path)) >= 0:
                calls.append(ToolCall("files_read", {"path": path}))
        return Reply(calls=tuple(calls), model=HARNESS) if calls else proceed(request)

    def _followed(self, run: Run) -> list[str]:
        """Files that those already read point to, if the request mentions them too."""
        pointed = [path for each in run.state.calls.values() if each.ok for path in _PATH.findall(each.text)]
        return [path for path in pointed if _as_a_word(folded(PurePosixPath(path).stem), folded(run.state.input))]

    def _tokens(self, path: str) -> int:
        """A private file is read only if the model asks, since that changes what the session may do."""
        with suppress(ToolError, OSError):
            file = self.help.host.workspace.locate(path)
            return FIRST_REQUEST_TOKENS if self.help.host.workspace.is_private(file) else 60 + file.stat().st_size // 2
        return 100
