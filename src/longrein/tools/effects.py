"""Changes to several files that are known before they are made. Stopped midway, they can be made again."""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.core.run import Run
from longrein.core.tokens import first_of
from longrein.machine.atomic import remove_abandoned, write_atomically
from longrein.machine.contents import digest_of, digest_of_file
from longrein.machine.encoding import os_text
from longrein.machine.paths import stamp_of
from longrein.machine.workspace import Workspace
from longrein.tools.saving import check_is_closed

Kind = Literal["file", "link", "folder"]
_VERBS = {"add": "Added", "change": "Changed", "move": "Moved", "remove": "Removed"}
_MOST_NAMED = 30


class Effect(Struct, frozen=True):
    does: Literal["add", "change", "move", "remove"]
    path: str  # from the workspace's top
    kind: Kind = "file"
    source: str = ""  # of a move
    was: str = ""  # the version of what it changes, moves or removes
    digest: str = ""  # of the content that it brings; or, if it removes a file, of that
    mode: int = 0
    size: int = 0

    @property
    def name(self) -> str:
        names = (os_text(each) + "/" * (self.kind == "folder") for each in (self.source, self.path) if each)
        return " → ".join(name if name.isprintable() else ascii(name) for name in names)


def kind_at(path: Path) -> Kind | None:
    with suppress(OSError):
        mode = path.lstat().st_mode
        return "folder" if stat.S_ISDIR(mode) else "link" if stat.S_ISLNK(mode) else "file"
    return None


def version_at(path: Path) -> str:
    """A text that changes when the thing at the path does. Empty if there is none."""
    if kind_at(path) in (None, "folder"):
        return kind_at(path) or ""
    return f"{stamp_of(found := path.lstat())} {found.st_mode}"


def digest_at(path: Path) -> str:
    if path.is_symlink():
        return digest_of(os.fsencode(os.readlink(path)))
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return digest_of_file(file)
    return ""


def paths_of(effects: Iterable[Effect]) -> list[str]:
    return [path for effect in effects for path in (effect.source, effect.path) if path]


def with_moves(effects: Sequence[Effect]) -> list[Effect]:
    """The effects, with one move for each file that goes from one place and comes, unchanged, to another."""
    added = {each.path: each for each in effects if each.does == "add"}
    gone = [each for each in effects if each.does == "remove" and each.kind == "file" and each.digest]
    gone = [each for each in gone if not _is_in_the_way(each, added)]
    moves: dict[Effect, Effect | None] = {}
    for name_of in (os.path.basename, bool):  # of several files that are alike, the one with the same name first
        alike = defaultdict[object, list[Effect]](list)
        for old in (each for each in reversed(gone) if each not in moves):
            alike[old.digest, old.mode, name_of(old.path)].append(old)
        for new in added.values():
            if new.kind == "file" and new not in moves and (found := alike[new.digest, new.mode, name_of(new.path)]):
                old = found.pop()
                moves |= {new: replace(new, does="move", source=old.path, was=old.was), old: None}
    return [effect for each in effects if (effect := moves.get(each, each))]


def summary_of(effects: Sequence[Effect]) -> str:
    """What was done, for the model."""
    groups = {verb: [each.name for each in effects if each.does == does] for does, verb in _VERBS.items()}
    return "\n".join(
        f"{verb} {len(names):,}: {first_of(names, _MOST_NAMED)}" for verb, names in groups.items() if names
    )


def bring_about(effects: Sequence[Effect], workspace: Workspace, run: Run | None, contents: Path = Path()) -> str:
    """Makes the changes, with new content from the same paths in `contents`, and says what was done."""
    root, witness = workspace.root, run.witness if run else None
    for effect in effects:
        check_is_closed(root / (effect.source or effect.path), effect.name)
    pending, left = [each for each in _in_order(effects) if not _is_done(each, root)], list[str]()
    for effect in pending if witness else ():  # all first, so that nothing is changed unless all can be undone
        assert witness
        source = root / effect.source if effect.source else None
        witness.changing(root / effect.path, source=source, writes=effect.does in ("add", "change"))
    for folder in {(root / effect.path).parent for effect in pending}:
        remove_abandoned(folder)
    done = set(effects)
    for effect in pending:
        try:
            _make(effect, root, contents, lambda: _check_as_it_was(effect, root))  # noqa: B023
        except (OSError, ToolError) as error:
            done.remove(effect)
            left.append(f"{effect.name} ({getattr(error, 'strerror', None) or error})")
            for path in paths_of([effect]) if witness else ():
                assert witness
                witness.left_alone(root / path)
    summary = summary_of([each for each in effects if each in done])
    if left:
        raise ToolError(f"Not done: {first_of(left, _MOST_NAMED)}.\n{summary}".strip())
    return summary


def _is_in_the_way(removal: Effect, added: dict[str, Effect]) -> bool:
    above = (added.get(folder.as_posix()) for folder in Path(removal.path).parents)
    return removal.path in added or any(each and each.kind != "folder" for each in above)


def _in_order(effects: Sequence[Effect]) -> list[Effect]:
    """What is removed goes last, so that a crash never leaves less than there was, unless its place is needed."""
    added = {each.path: each for each in effects if each.does == "add"}
    removals = sorted((each for each in effects if each.does == "remove"), key=lambda each: each.path, reverse=True)
    folders = sorted((each for each in added.values() if each.kind == "folder"), key=lambda each: each.path)
    first = [each for each in removals if _is_in_the_way(each, added)]
    return list(dict.fromkeys([*first, *folders, *(each for each in effects if each.does != "remove"), *removals]))


def _is_done(effect: Effect, root: Path) -> bool:
    path = root / effect.path
    if effect.does == "remove" or kind_at(path) != effect.kind:
        return effect.does == "remove" and kind_at(path) != effect.kind
    if effect.does == "move":
        return not os.path.lexists(root / effect.source)
    is_same_mode = effect.kind == "link" or not effect.mode or stat.S_IMODE(path.lstat().st_mode) == effect.mode
    return is_same_mode and digest_at(path) == effect.digest


def _check_as_it_was(effect: Effect, root: Path) -> None:
    if not is_still_possible(effect, root):
        raise ToolError("someone else has changed it")
    if any(os.path.realpath((root / each).parent) != str((root / each).parent) for each in paths_of([effect])):
        raise ToolError("a folder above it is a link")


def is_still_possible(effect: Effect, root: Path) -> bool:
    if effect.does == "move":
        target, source = root / effect.path, root / effect.source
        is_free = not os.path.lexists(target) or (
            effect.path.lower() == effect.source.lower() and target.samefile(source)
        )
        return is_free and version_at(source) == effect.was
    return version_at(root / effect.path) == effect.was


def _make(effect: Effect, root: Path, contents: Path, check: Callable[[], None]) -> None:
    path = root / effect.path
    check()
    if effect.does == "remove":
        path.rmdir() if effect.kind == "folder" else path.unlink()
    elif effect.does == "move":
        (root / effect.source).rename(path)
    elif effect.kind == "file":
        write_atomically(path, contents / effect.path, effect.mode, check)
    elif effect.kind == "link":
        path.unlink(missing_ok=True)
        path.symlink_to(os.readlink(contents / effect.path))
    else:
        path.mkdir(exist_ok=True)
        if effect.mode:
            path.chmod(effect.mode)
