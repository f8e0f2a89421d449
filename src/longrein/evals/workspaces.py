"""A case's own copy of the files."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from longrein.core.errors import ConfigError
from longrein.evals.suite import Case
from longrein.machine.workspace import Workspace


@contextmanager
def workspace_for(case: Case, original: str | Workspace | None) -> Iterator[Path]:
    """A temporary copy of a suite's folder or an agent's workspace, with the case's files written to it."""
    with tempfile.TemporaryDirectory(prefix="longrein-eval-") as temporary:
        folder = Path(temporary, "workspace").resolve()
        try:
            if original:
                _copy(original, folder)
            folder.mkdir(exist_ok=True)
            for copied, _, _ in os.walk(folder):  # the original may be read-only
                os.chmod(copied, stat.S_IRWXU)
            for name, content in case.files.items():
                path = (folder / name.replace("\\", "/")).resolve()
                if not path.is_relative_to(folder):
                    raise ConfigError(f"Case {case.id!r} would write {name} through a link, outside its workspace.")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode(errors="replace"))
        except OSError as error:
            raise ConfigError(f"Cannot set up the workspace of case {case.id!r}: {error}.") from error
        yield folder


def _copy(original: str | Workspace, folder: Path) -> None:
    def left_out(parent: str, names: list[str]) -> list[str]:
        """What is hidden or private by where it lies, and so would not be in a copy."""
        if not isinstance(original, Workspace):
            return []
        paths = (Path(parent, name) for name in names)
        return [each.name for each in paths if original.boundary.keeps_out(str(each)) or original.is_private(each)]

    source = original.root if isinstance(original, Workspace) else original
    shutil.copytree(source, folder, symlinks=True, ignore=left_out, copy_function=shutil.copyfile)
