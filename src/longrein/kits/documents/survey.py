"""One look at every file that a search may cover."""

import hashlib
import marshal
import os

from longrein.core.errors import ToolError
from longrein.formats.documents import reading_version
from longrein.kits.documents.index import stamp_of
from longrein.machine.encoding import os_text
from longrein.machine.system import system
from longrein.machine.workspace import NOISE, Workspace

_SKIPPED_PREFIXES = (".", "~$")  # settings, and the lock files of Office
Present = dict[str, tuple[str, str]]  # each visible file's stamp and location, by its name


class Survey:
    """Its digest changes with any file. Most searches find it unchanged, and need compare nothing else."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._entries = list(workspace.walk(skipping=lambda name: name in NOISE or name.startswith(_SKIPPED_PREFIXES)))
        facts: list[object] = [repr(workspace.boundary), reading_version("a.pdf"), reading_version("a.txt")]
        for entry in self._entries:
            try:
                found = entry.stat()
            except OSError:
                continue
            facts += entry.path, found.st_ctime_ns, found.st_mtime_ns, found.st_size, found.st_ino
            facts.append(system.is_in_the_cloud(entry.path))
        self.digest = hashlib.sha256(marshal.dumps(facts, 2)).digest()  # later versions may write equal lists unalike

    def present(self) -> Present:
        found, start = {}, len(os.path.join(self._workspace.root, ""))
        for entry in self._entries:
            try:
                if not entry.is_file() or self._workspace.hides(entry):
                    continue
                if entry.is_symlink():
                    self._workspace.locate(entry.path)
                facts = os.stat(entry.path)  # on Windows, the entry's own lack the inode
            except (ToolError, OSError):
                continue
            found[os_text(entry.path[start:]).replace(os.sep, "/")] = (stamp_of(facts, entry.name), entry.path)
        return found
