"""Says when it was the sandbox that made a command fail."""

import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from longrein.machine.sandbox.process import Outcome

_OUTSIDE = "If the user wants it done, run it with outside=true, which asks them."
_ENDING_CHARS = 30_000
_CAUSES = {
    r"\.git\b.{0,300}Read-only file system": f"In the sandbox git can only read. {_OUTSIDE}",
    "Read-only file system": f"The sandbox can write only to /tmp and the workspace's open files. {_OUTSIDE}",
    "symbolic link.*Operation not permitted": "The service's users cannot make symbolic links. Copy the file instead.",
    "Device or resource busy": "The sandbox keeps hidden and private files, and the folders that hold them, in place.",
    "Network is unreachable|name resolution|[Cc]ould not resolve|Name or service not known|getaddrinfo|EAI_AGAIN|"
    "Failed to establish a new connection|dns error|does not appear to be a git repository|No configured push": (
        f"The sandbox has no network, and shows git no remote. {_OUTSIDE}"
    ),
    "Author identity unknown|Committer identity unknown": f"In the sandbox git can only read. {_OUTSIDE}",
    "Operation not permitted": f"The sandbox allows only the workspace's open files, and no network. {_OUTSIDE}",
    "MemoryError|Cannot allocate memory|File size limit exceeded": f"The sandbox caps memory and file size. {_OUTSIDE}",
}


def sandbox_cause(outcome: "Outcome", root: Path) -> str:
    from longrein.machine.sandbox.programs import repository_above

    output = f"{str(outcome.stderr)[-_ENDING_CHARS:]}\n{str(outcome.stdout)[-_ENDING_CHARS:]}"
    is_not_seen = re.search("(?i)not a git repository|invalid gitfile", output)  # in a pipe, it still exits with 0
    if is_not_seen and ((root / ".git").is_file() or repository_above(root)):
        return f"Its repository lies outside the workspace, so the sandbox does not show it to git. {_OUTSIDE}"
    if is_not_seen and (root / ".git").is_dir():
        return f"The sandbox does not show git this repository. {_OUTSIDE}"
    if not outcome.exit_code:
        return ""
    for missing in re.findall(r"([\w./+-]{1,200}): (?:command )?not found", output)[:5]:
        if shutil.which(missing):
            return f"{missing} is installed, but is out of the sandbox's sight. {_OUTSIDE}"
    return next((cause for sign, cause in _CAUSES.items() if re.search(sign, output)), "")
