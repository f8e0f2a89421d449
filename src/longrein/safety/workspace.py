"""The one folder that file tools may see."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase, translate
from pathlib import Path

from longrein.core.errors import ConfigError, ToolError

SECRET_NAMES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "credentials", "credentials.json", "client_secret*.json"),
    *("secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml", "service-account*.json"),
    *(".git", ".git-credentials", ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker"),
)
_SECRET_NAME = re.compile("|".join(map(translate, SECRET_NAMES)))
_TEMPLATES = (".env.example", ".env.sample", ".env.template")
_NOISE = {"node_modules", "__pycache__", "site-packages", "venv"}


def folded(name: str) -> str:
    """Without the differences that people and file systems overlook: case, width and how accents are composed."""
    return unicodedata.normalize("NFKC", name).casefold()


class Workspace:
    def __init__(self, root: Path, *, hidden: Sequence[Path] = (), private: Sequence[str] = ()) -> None:
        self.root = Path(os.path.realpath(root.expanduser()))
        if not self.root.is_dir():
            raise ConfigError(f"The workspace {root} is not a folder. Create it, or choose another with -w.")
        self._hidden = [Path(os.path.realpath(path)) for path in hidden]
        self._private = [self._private_pattern(pattern) for pattern in private]

    def locate(self, path: str) -> Path:
        """Where `path` really is, links followed. Raises `ToolError` if that is out of bounds."""
        if "\0" in path or len(path) > 4096:
            raise ToolError("That is not a valid path.")
        named = self.root / os.path.expanduser(path)
        real = Path(os.path.realpath(named))
        if not real.is_relative_to(self.root):
            raise ToolError(
                f"Cannot access {path}: it is outside the workspace. Only files in the workspace are allowed."
            )
        if self._is_secret(real) or (named.is_relative_to(self.root) and self._is_secret(named)):
            raise ToolError(f"Cannot access {path}: files that may hold secrets are hidden.")
        return real

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def is_private(self, path: Path) -> bool:
        """Patterns match as in .gitignore: a name at any depth, or a path from the root, and all that is below."""
        for candidate in {path, Path(os.path.realpath(path))}:
            parts = folded(self.name_of(candidate)).split("/")
            names = [*parts, *("/".join(parts[:end]) for end in range(2, len(parts) + 1))]
            if any(name == pattern or fnmatchcase(name, pattern) for name in names for pattern in self._private):
                return True
        return False

    def files(self, folder: Path | None = None) -> Iterator[Path]:
        """Every visible file, shallow ones first. Dot folders, dependencies and linked folders are not entered."""
        folders = [folder or self.root]
        for current in folders:
            for entry in self.entries(current):
                if entry.is_file():
                    yield entry
                elif not (entry.is_symlink() or entry.name.startswith(".") or entry.name in _NOISE):
                    folders.append(entry)

    def entries(self, folder: Path) -> Iterator[Path]:
        try:
            names = sorted(os.listdir(folder))
        except OSError:
            return
        for name in names:
            try:
                real = self.locate(str(folder / name))
                if real.is_file() or real.is_dir():
                    yield folder / name
            except (ToolError, OSError):
                continue

    def _is_secret(self, path: Path) -> bool:
        for part in map(folded, path.relative_to(self.root).parts):
            if part not in _TEMPLATES and _SECRET_NAME.match(part.rstrip(". ~")):
                return True
        # By prefix, so that the store's -wal and -shm files are covered.
        return any(path.is_relative_to(own) or str(path).startswith(f"{own}-") for own in self._hidden)

    def _private_pattern(self, pattern: str) -> str:
        path = Path(pattern.replace("\\", "/")).expanduser()
        real = Path(os.path.realpath(self.root / path))
        if self.root.is_relative_to(real):
            return "*"
        name = self.name_of(real) if real.is_relative_to(self.root) else path.as_posix().lstrip("/")
        return folded(name).removeprefix("**/")
