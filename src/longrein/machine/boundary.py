"""What one user may read. The service, the library, the tools and the sandbox all ask here."""

import os
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from longrein.machine import attachment_owners
from longrein.machine.homes import digest_of, home_of
from longrein.machine.text import folded


class Owner(NamedTuple):
    """Whose a session is, as it is stored."""

    user: str = ""  # empty for the owner of the machine
    service: str = ""  # for a user of the service, a digest of the folder that it serves


class Boundary(Struct, frozen=True, dict=True):
    """The owner of the machine, a program's user who shares its workspace, or a guest: a user of the service."""

    home: Path = Path()  # Longrein's
    hidden: tuple[Path, ...] = ()  # real paths that no tool sees
    user: str = ""
    served: str = ""  # for a guest, the workspace of the service's owner
    disk_share: int = 0  # the bytes that a guest's files may take, and their sessions likewise
    withholds_personal: bool = False  # a model is on a server that the user has not agreed to

    def of_user(self, user: str) -> "Boundary":
        return replace(self, user=user)

    def of_guest(self, user: str, folder: str) -> "Boundary":
        """A guest's boundary, at the service of that folder or, if this is a guest's already, at the same service."""
        return replace(self, user=user, served=self.served or folder)

    def held_to(self, parent: "Boundary") -> "Boundary":
        """A sub-agent's boundary. It works for its parent's user, and hands on what it reads."""
        return replace(
            self,
            home=parent.home if parent.is_guest else self.home,
            hidden=tuple(dict.fromkeys(self.hidden + parent.hidden)),
            user=parent.user,
            served=parent.served,
            disk_share=parent.disk_share,
            withholds_personal=self.withholds_personal or parent.withholds_personal,
        )

    @property
    def is_guest(self) -> bool:
        return bool(self.served)

    @property
    def owner(self) -> Owner:
        return Owner(self.user, self.served and digest_of(self.served))

    @property
    def own_folder(self) -> Path:
        """The folder for what is kept of this user outside the store."""
        return home_of(self.home, self.user)

    @property
    def guests_workspace(self) -> Path:
        return self.own_folder / f"files-{self.owner.service}"

    @property
    def sees_personal_skills(self) -> bool:
        """Whether the user gets the skills in the home folder of the machine's owner."""
        return not (self.user or self.withholds_personal)

    def owns(self, owner: Owner | None) -> bool:
        return owner == self.owner

    def keeps_out(self, path: str) -> bool:
        """Whether a path in the workspace is Longrein's own, or another user's."""
        # By any spelling, since most file systems overlook case. A guest's workspace lies within the home.
        is_hidden = not self.is_guest and folded(path + os.sep).startswith(self._hidden_starts)
        return is_hidden or attachment_owners.is_anothers(path, self.user)

    def shares_attachments_in(self, root: Path) -> bool:
        """Whether other users attach files in that workspace too."""
        return not self.is_guest and (bool(self.user) or attachment_owners.has_named_users(root))

    def others_folders(self) -> list[Path]:
        """Outside the workspace, those in which not even a toolchain is shown to this user."""
        folders = [Path.home(), Path.cwd(), self.home, Path(self.served or self.home)] if self.user else []
        real = [Path(os.path.realpath(each)) for each in folders]
        return [each for each in real if each != each.parent]  # a service is often started in /

    @cached_property
    def _hidden_starts(self) -> tuple[str, ...]:
        return tuple(folded(f"{path}{end}") for path in self.hidden for end in (os.sep, "-"))  # as the store's -wal
