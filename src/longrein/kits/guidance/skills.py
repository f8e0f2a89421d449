"""What the user has written for agents: AGENTS.md files, and skills."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.errors import LongreinError, ModelError, ToolError
from longrein.core.hooks import Middleware
from longrein.core.messages import Reply, ToolCall, ToolResult
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.tokens import clip
from longrein.machine.encoding import decode
from longrein.machine.keys import without_keys
from longrein.machine.text import paragraphs
from longrein.machine.workspace import Workspace
from longrein.models.agreed import HOLDS_PERSONAL, warn_of_withholding

AGENTS_FILE, SKILL_FILE, SKILLS_FOLDER = "AGENTS.md", "SKILL.md", ".agents/skills"
GUIDE_TOKENS, COMPACT_GUIDE_TOKENS = 8000, 200
_MOST_BYTES = 1_000_000
_MOST_SKILLS = 200
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)", re.DOTALL)


class Skill(NamedTuple):
    description: str
    folder: Path


def agents_text(workspace: Workspace, folder: str, compact: bool) -> str:
    name = f"{folder}/{AGENTS_FILE}".lstrip("/")
    with suppress(ToolError):
        text = _text(workspace, name).strip()
        shown = clip(text, COMPACT_GUIDE_TOKENS if compact else GUIDE_TOKENS)
        rest = f"\n[The rest is in {name}.]" if shown != text else ""
        return f"From {name} (the user's own request outranks it):\n{shown}{rest}" if text else ""
    return ""


class NearestAgentsFile(Middleware, Struct, frozen=True):
    """Adds the nearest AGENTS.md to the result, the first time that a file in a folder is used."""

    workspace: Workspace

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        result = proceed(call)
        if call.name in ("files_read", "files_write", "files_edit") and result.outcome == "ok":
            with suppress(ToolError):
                path = Path(result.sources[0].path if result.sources else self._name_in(call))
                compact = run.conversation.prefix.compact
                texts = (agents_text(self.workspace, folder.as_posix(), compact) for folder in path.parents[:-1])
                text = next(filter(None, texts), "") if path.name != AGENTS_FILE else ""
                if text and not any(text in message.text for message in run.conversation.history):
                    parts = (*result.parts, "", text) if result.parts else ()
                    return replace(result, text=f"{result.text}\n\n{text}", parts=parts)
        return result

    def _name_in(self, call: ToolCall) -> str:
        return self.workspace.name_of(self.workspace.locate(str(call.arguments.get("path"))))


class WithheldSkills(Middleware, Struct, frozen=True):
    """Keeps personal skills from a model on a server that the user has not agreed to."""

    phase = "recall"
    workspace: Workspace

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        if names := Skills(self.workspace).withheld():
            read = (call for each in request.messages if each.role == "tool" and each.ok for call in each.calls)
            if any(call.name == "skill_read" and call.arguments.get("name") in names for call in read):
                raise ModelError(HOLDS_PERSONAL)
            warn_of_withholding(run)
        return proceed(request)


class Skills(Struct, frozen=True):
    workspace: Workspace

    def skill_read(self, name: str, file: Annotated[str, "One of its other files, if it points to one"] = "") -> str:
        """Load a skill's instructions, before you do a task that it covers."""
        if (skill := (found := self.found()).get(name)) is None:
            raise ToolError(f"There is no skill {name!r}. The skills are: {', '.join(found) or 'none'}.")
        bounds, prefix = self._bounds(skill.folder)
        if not bounds.locate(f"{prefix}/{file}").is_relative_to(bounds.locate(prefix)):
            raise ToolError(f"{file} is outside that skill's folder.")
        text = _text(bounds, f"{prefix}/{file or SKILL_FILE}")
        if file:
            return text
        folder = bounds.locate(prefix)
        others = [p.relative_to(folder).as_posix() for p in islice(bounds.files(folder), 50) if p.name != SKILL_FILE]
        where = f" in {prefix}" if bounds is self.workspace else ""
        listed = f"[Its other files{where}: {', '.join(others)}]" if others else ""
        return paragraphs(_FRONT_MATTER.sub("", text, 1), listed)

    def found(self) -> dict[str, Skill]:
        """The skills, by name. The workspace's win over the user's."""
        sees_personal, root = self.workspace.boundary.sees_personal_skills, self.workspace.root
        return self._in([Path.home(), root] if sees_personal else [root])

    def withheld(self) -> set[str]:
        """The names of the user's own skills, where the model is on a server that they have not agreed to."""
        boundary = self.workspace.boundary
        return (
            self._in([Path.home()]).keys() - self.found()
            if boundary.withholds_personal and not boundary.user
            else set()
        )

    def _in(self, roots: list[Path]) -> dict[str, Skill]:
        skills = {}
        for root in dict.fromkeys(roots):
            for file in sorted((root / SKILLS_FOLDER).glob(f"*/{SKILL_FILE}"))[:_MOST_SKILLS]:
                with suppress(LongreinError):
                    bounds, prefix = self._bounds(file.parent)
                    if description := _description(_text(bounds, f"{prefix}/{SKILL_FILE}")):
                        skills[file.parent.name] = Skill(description, file.parent)
        return skills

    def listing(self, compact: bool) -> str:
        lines = [f"- {name}: {each.description[: 100 if compact else 1024]}" for name, each in self.found().items()]
        text = "\n".join(["Skills, which skill_read loads:", *lines]) if lines else ""
        return clip(text, 150 if compact else GUIDE_TOKENS)

    def _bounds(self, folder: Path) -> tuple[Workspace, str]:
        """The folder that a skill's files must lie in. One in the workspace is held to that, wherever a link leads."""
        if folder.parents[2] == self.workspace.root:
            return self.workspace, self.workspace.name_of(folder)
        return Workspace(folder), "."


def _text(workspace: Workspace, name: str) -> str:
    file = workspace.locate(name)
    with suppress(OSError):
        if file.is_file() and not workspace.is_private(workspace.root / name):
            with file.open("rb") as opened:
                if (text := decode(opened.read(_MOST_BYTES))) is not None:
                    return without_keys(text)
    raise ToolError(f"{name} is missing, private or not text.")


def _description(text: str) -> str:
    if not (front := _FRONT_MATTER.match(text)):
        return ""
    import yaml

    try:
        fields = yaml.load(front[1], yaml.BaseLoader)  # which makes nothing but text, lists and mappings
    except (yaml.YAMLError, RecursionError):  # most often a colon in the description
        fields = dict(re.findall(r"(?m)^(\w+):[ \t]*(.*)$", front[1]))
    description = fields.get("description") if isinstance(fields, dict) else None
    return " ".join(description.split()) if isinstance(description, str) else ""
