"""What the sandbox must not see, or not change, of the workspace."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from longrein.machine import attachment_owners
from longrein.machine.private import LoadedDerivations, with_folders
from longrein.machine.workspace import Workspace, is_secret_name

_MOST_FROZEN = 1000  # each entry takes a mount


class Repository(Struct, frozen=True):
    folder: Path  # with its objects and refs
    own: Path  # with the HEAD and index of this checkout. For a worktree, it lies within `folder`
    top: Path

    @property
    def objects(self) -> Path:
        return self.folder / "objects"

    @property
    def is_worktree(self) -> bool:
        return self.own != self.folder


class Covers(Struct):
    files: list[str] = []  # which look empty, and cannot be changed
    folders: list[str] = []
    read_only: list[str] = []
    pinned: list[str] = []  # folders that cannot be renamed, since what is in them is covered for its path
    repositories: list[Repository] = []
    frozen: list[str] = []  # folders in which only the pinned entries are seen


class Sight:
    """Which paths a command may see, as things stand now."""

    def __init__(self, workspace: Workspace, sees_private: bool) -> None:
        self.workspace, self.hides_private = workspace, not sees_private and workspace.has_private
        self._derivations = LoadedDerivations(workspace.privacy.record if self.hides_private else None)

    @property
    def rules(self) -> object:
        """Something that changes whenever other files would be private."""
        patterns = self.workspace.privacy.patterns_within() if self.hides_private else []
        return [pattern.written for pattern in patterns], self._derivations.rows

    def is_private(self, path: str) -> bool:
        return self.hides_private and self.workspace.privacy.is_private(path, self._derivations)

    def is_withheld(self, name: str) -> bool:
        path = os.path.join(self.workspace.root, name)
        return (
            self.workspace.boundary.keeps_out(path)
            or any(map(is_secret_name, name.split("/")))
            or self.is_private(path)
        )


def covers_for(sight: Sight) -> Covers:
    """What has to be covered. A link needs no cover, since its target has one or is absent."""
    workspace, covers, covered = sight.workspace, Covers(), dict[str, bool]()  # whether each is so for its path
    for entry in workspace.walk():
        if entry.is_symlink():
            if sight.is_private(entry.path) and entry.is_file():
                target = Path(entry.path).resolve()
                if target.is_relative_to(workspace.root):
                    covered[str(target)] = True
        elif workspace.boundary.keeps_out(entry.path):
            covered[entry.path] = True
        elif (
            entry.name.endswith(".git") and os.path.isdir(f"{entry.path}/objects") and not sight.is_private(entry.path)
        ):
            top = Path(entry.path).parent if entry.name == ".git" else workspace.root
            covers.repositories.append(Repository(Path(entry.path), Path(entry.path), top))
        elif entry.name == ".git" and (worktree := _worktree_at(Path(entry.path), workspace)):
            covers.repositories.append(worktree)
            covers.read_only.append(entry.path)
        elif is_secret_name(entry.name) or not (entry.is_dir() or entry.is_file()):  # a socket leads out
            covered[entry.path] = False
        elif sight.is_private(entry.path):
            covered[entry.path] = not sight.is_private(f"{workspace.root}/any folder/{entry.name}")
    closed, pinned = {*covered, *(str(each.folder) for each in covers.repositories)}, set[str]()

    def folders_above(path: str) -> list[str]:
        return with_folders(path)[len(workspace.root.parts) : -1]

    for path, is_for_its_path in sorted(covered.items()):
        if closed.isdisjoint(folders_above(path)):
            (covers.folders if os.path.isdir(path) else covers.files).append(path)
            pinned.update(folders_above(path) if is_for_its_path else ())
    for path in map(str, workspace.installed):
        if os.path.exists(path) and closed.isdisjoint(with_folders(path)):
            covers.read_only.append(path)
            pinned.update(folders_above(path))
    if workspace.boundary.shares_attachments_in(workspace.root):
        _freeze(f"{workspace.root}/{attachment_owners.FOLDER}", covers, closed, pinned)
    covers.repositories = [
        each for each in covers.repositories if closed.isdisjoint(with_folders(str(each.folder))[:-1])
    ]
    covers.pinned = sorted(each for each in pinned if set(covers.read_only).isdisjoint(with_folders(each)))
    return covers


def _worktree_at(pointer: Path, workspace: Workspace) -> Repository | None:
    """The owner's repository, if the workspace is a worktree of it. It must point back: a file may point anywhere."""
    with suppress(OSError, ValueError):
        if pointer.parent == workspace.root and not workspace.boundary.user:
            own = (workspace.root / os.fsdecode(pointer.read_bytes().strip().removeprefix(b"gitdir: "))).resolve()
            points_back = (own / os.fsdecode((own / "gitdir").read_bytes().strip())).resolve() == pointer
            if points_back and own.parent.name == "worktrees" and not own.is_relative_to(workspace.root):
                return (
                    None
                    if workspace.root.is_relative_to(own.parents[1])
                    else Repository(own.parents[1], own, workspace.root)
                )
    return None


def _freeze(folder: str, covers: Covers, closed: set[str], pinned: set[str]) -> None:
    """Keeps out what another user attaches while the command runs."""
    with suppress(OSError):
        os.makedirs(folder, exist_ok=True)
        shown = [each.path for each in os.scandir(folder) if not (each.path in closed or each.is_symlink())]
        if not (folder in closed or os.path.islink(folder)) and len(shown) <= _MOST_FROZEN:
            covers.frozen.append(folder)
            pinned.update(shown)
            pinned.discard(folder)
