"""Moving and removing files and folders."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.core.run import Run
from longrein.core.words import say
from longrein.formats.runnable import could_be_run
from longrein.machine.encoding import os_text
from longrein.machine.paths import plain_path
from longrein.tools.edits import is_own
from longrein.tools.effects import Effect, bring_about, is_still_possible, kind_at, paths_of, version_at
from longrein.tools.kit import Host
from longrein.tools.traits import Action

MOST_ENTRIES = 10_000


class Moving(Struct, frozen=True):
    host: Host

    def files_move(
        self, moves: Annotated[dict[str, str], Meta(min_length=1, description="Old path: new path")], run: Run | None
    ) -> str:
        """Move or rename files and folders, all in one call. It makes folders, and replaces nothing."""
        return bring_about(self._moves(moves, run), self.host.workspace, run)

    def files_remove(self, paths: Annotated[list[str], Meta(min_length=1)], run: Run | None) -> str:
        """Delete files or folders. The user can undo it."""
        return bring_about(self._removals(paths, run), self.host.workspace, run)

    def action(self, arguments: Json, run: Run) -> Action:
        from longrein.guards.previews import preview_of, title_of

        effects, workspace = self._effects(arguments, run), self.host.workspace
        files = [each for each in effects if each.does != "add"]
        return Action(
            os_text(files[0].source or files[0].path),
            asks=not all(is_own(workspace, workspace.root / (e.source or e.path), run) for e in files)
            or any(could_be_run(os_text(each.path), "") or _changes_kind(each) for each in files if each.source),
            title=title_of(files),
            preview=preview_of(files, workspace.root, workspace.root, run.abort),
            kind="diff",
            grant=f"these changes: {'; '.join(each.name for each in files)}",
            files=tuple(map(self._name_of, self._with_contents(files))),
            seal=" ".join(each.was for each in files),
            draft=dict.fromkeys(workspace.root / (each.source or each.path) for each in files),
        )

    def reach(self, arguments: Json) -> list[Path]:
        return list(self._with_contents(self._effects(arguments, None)))

    def _effects(self, arguments: Json, run: Run | None) -> list[Effect]:
        return self._moves(arguments["moves"], run) if "moves" in arguments else self._removals(arguments["paths"], run)

    def _moves(self, moves: dict[str, str], run: Run | None) -> list[Effect]:
        root, effects = self.host.workspace.root, dict[Path, Effect]()
        sources = {self._existing(old, run, keeps_hidden=True): new for old, new in moves.items()}
        if len(sources) < len(moves) or any(not sources.keys().isdisjoint(each.parents) for each in sources):
            raise ToolError("A file is named twice, or together with its folder. Nothing was moved.")
        for source, new in sources.items():
            target = self._place(new)
            if target != source and (new.endswith(("/", "\\")) or (target.is_dir() and not source.is_dir())):
                target = self._place(str(target / source.name))
            effect = Effect(
                "move", self._path_of(target), kind_at(source) or "file", self._path_of(source), version_at(source)
            )
            if target == source:
                continue
            if target in effects or not is_still_possible(effect, root):
                raise ToolError(say("move-name-taken", self._name_of(target)))
            if not sources.keys().isdisjoint(target.parents) or not self._name_of(target).isprintable():
                raise ToolError(say("move-not-possible", effect.name))
            for folder in reversed([each for each in target.parents if not each.is_dir()]):
                if os.path.lexists(folder) or (folder in effects and effects[folder].does == "move"):
                    raise ToolError(say("move-not-a-folder", self._name_of(folder)))
                effects[folder] = Effect("add", self._path_of(folder), "folder")
            effects[target] = effect
        if not effects:
            raise ToolError(say("nothing-to-move"))
        return list(effects.values())

    def _removals(self, paths: list[str], run: Run | None) -> list[Effect]:
        tops = [self._existing(path, run, keeps_hidden=False) for path in paths]
        everything = dict.fromkeys(each for top in tops for each in (top, *self._within(top)))
        gone = {path for path, draft in run.drafts.items() if draft is None} if run else set()
        left = [each for each in everything if each in tops or gone.isdisjoint((each, *each.parents))]
        return [Effect("remove", self._path_of(e), kind_at(e) or "file", was=version_at(e)) for e in left]

    def _existing(self, path: str, run: Run | None, keeps_hidden: bool) -> Path:
        workspace, top = self.host.workspace, self._place(path)
        if not os.path.lexists(top):
            raise ToolError(f"There is no {path}. Nothing was changed.")
        if top == workspace.root or any(top in each.parents for each in workspace.installed):
            raise ToolError(f"{path} cannot be moved or removed. Name what is in it.")
        for entry in workspace.walk(within=top) if kind_at(top) == "folder" else ():
            if workspace.boundary.keeps_out(entry.path) or (workspace.hides(entry) and not keeps_hidden):
                raise ToolError(say("holds-hidden", self._name_of(top), entry.name))
        for each in (top, *self._within(top)):
            self.host.admit(each, run)
        return top

    def _place(self, path: str) -> Path:
        """Where the path is. A link is itself, and not its target."""
        workspace = self.host.workspace
        real, named = workspace.locate(path := plain_path(workspace, path)), workspace.root / path
        place = workspace.locate(str(named.parent)) / named.name if named.is_symlink() else real
        workspace.check_changeable(place)
        return place

    def _within(self, top: Path) -> list[Path]:
        found = [Path(e.path) for e in self.host.workspace.walk(within=top)] if kind_at(top) == "folder" else []
        if len(found) > MOST_ENTRIES:
            raise ToolError(f"{self._name_of(top)} holds over {MOST_ENTRIES:,} files, the most for this tool.")
        return found

    def _with_contents(self, effects: list[Effect]) -> Iterator[Path]:
        root = self.host.workspace.root
        yield from (root / path for path in paths_of(effects))
        for effect in effects:
            for inner in self._within(root / effect.source) if effect.source else ():
                yield from (inner, root / effect.path / inner.relative_to(root / effect.source))

    def _path_of(self, path: Path) -> str:
        return path.relative_to(self.host.workspace.root).as_posix()

    def _name_of(self, path: Path) -> str:
        return self.host.workspace.name_of(path)


def _changes_kind(move: Effect) -> bool:
    """Whether it gets another ending, under which its text might give a program orders."""
    return Path(move.source).suffix != Path(move.path).suffix
