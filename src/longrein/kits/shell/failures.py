"""Says when it was the sandbox that made a command fail."""

import re
import shutil

_OUTSIDE = "If the user wants it done, run it with outside=true, which asks them."
_CAUSES = {
    r"\.git\b.*Read-only file system": f"In the sandbox git can only read. {_OUTSIDE}",
    "Read-only file system": f"The sandbox can write only to /tmp and the workspace's open files. {_OUTSIDE}",
    "symbolic link.*Operation not permitted": "The service's users cannot make symbolic links. Copy the file instead.",
    "Device or resource busy": "The sandbox keeps hidden and private files, and the folders that hold them, in place.",
    "Network is unreachable|name resolution|[Cc]ould not resolve|Name or service not known|getaddrinfo|EAI_AGAIN|"
    "Failed to establish a new connection|dns error|does not appear to be a git repository|No configured push": (
        f"The sandbox has no network, and shows git no remote. {_OUTSIDE}"
    ),
    "Author identity unknown|Committer identity unknown": f"In the sandbox git can only read. {_OUTSIDE}",
    "MemoryError|Cannot allocate memory|File size limit exceeded": f"The sandbox caps memory and file size. {_OUTSIDE}",
}


def sandbox_cause(output: str) -> str:
    for missing in re.findall(r"([\w./+-]+): (?:command )?not found", output)[:5]:
        if shutil.which(missing):
            return f"{missing} is installed, but is out of the sandbox's sight. {_OUTSIDE}"
    return next((cause for sign, cause in _CAUSES.items() if re.search(sign, output)), "")
