"""What the sandbox must not see of the workspace."""

import os
from pathlib import Path

from msgspec import Struct

from longrein.host.private import with_folders
from longrein.host.workspace import Workspace, is_secret_name


class Covers(Struct):
    files: list[str] = []  # which look empty, and cannot be changed
    folders: list[str] = []
    pinned: list[str] = []  # folders that cannot be renamed, since what is in them is covered for its path
    repositories: list[str] = []


class Sight:
    """Which names a command may see, as things stand now."""

    def __init__(self, workspace: Workspace, sees_private: bool) -> None:
        self.workspace, self.hides_private = workspace, workspace.has_private and not sees_private
        self.derived = workspace.derived_names() if self.hides_private else set()

    def is_private(self, name: str) -> bool:
        if not self.hides_private:
            return False
        return self.workspace.is_named_private(name) or not self.derived.isdisjoint(with_folders(name))

    def is_withheld(self, name: str) -> bool:
        is_own = self.workspace.is_own(os.path.join(self.workspace.root, name))
        return is_own or any(map(is_secret_name, name.split("/"))) or self.is_private(name)


def covers_for(sight: Sight) -> Covers:
    """A link needs no cover, since its target has one or is absent."""
    workspace, covers, covered = sight.workspace, Covers(), dict[str, bool]()  # whether each is so for its path
    for entry in workspace.walk():
        name = workspace.name_of(Path(entry.path)) if sight.hides_private else ""
        if entry.is_symlink():
            if sight.is_private(name) and entry.is_file():
                target = Path(entry.path).resolve()
                if target.is_relative_to(workspace.root):
                    covered[str(target)] = True
        elif workspace.is_own(entry.path):
            covered[entry.path] = True
        elif entry.name.endswith(".git") and os.path.isdir(f"{entry.path}/objects") and not sight.is_private(name):
            covers.repositories.append(entry.path)
        elif is_secret_name(entry.name) or not (entry.is_dir() or entry.is_file()):  # a socket leads out
            covered[entry.path] = False
        elif sight.is_private(name):
            covered[entry.path] = not sight.is_private(f"any folder/{entry.name}")
    closed, pinned = {*covered, *covers.repositories}, set[str]()
    for path, is_for_its_path in sorted(covered.items()):
        above = with_folders(path)[len(workspace.root.parts) : -1]
        if closed.isdisjoint(above):
            (covers.folders if os.path.isdir(path) else covers.files).append(path)
            pinned.update(above if is_for_its_path else ())
    covers.repositories = [each for each in covers.repositories if closed.isdisjoint(with_folders(each)[:-1])]
    covers.pinned = sorted(pinned)
    return covers
