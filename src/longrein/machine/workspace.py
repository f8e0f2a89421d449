"""The one folder that file tools may see."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from fnmatch import translate
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from longrein.core.errors import ConfigError, ToolError
from longrein.core.words import say
from longrein.machine import own_code
from longrein.machine.boundary import Boundary
from longrein.machine.encoding import LEGACY_ENCODINGS, os_text
from longrein.machine.private import DerivationRecord, Privacy
from longrein.machine.system import system
from longrein.machine.text import folded

SECRET_NAMES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "credentials", "credentials.json", "client_secret*.json"),
    *("secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml", "service-account*.json"),
    *(".git", ".git-credentials", ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker"),
)
_SECRET_NAME = re.compile("|".join(map(translate, SECRET_NAMES)))
_TEMPLATES = (".env.example", ".env.sample", ".env.template")
MOST_WALKED = 200_000
_MOST_CHECKED = 2000
NOISE = {"node_modules", "__pycache__", "site-packages", "venv"}


class Workspace:
    def __init__(
        self,
        root: Path,
        *,
        boundary: Boundary | None = None,
        private: Sequence[str] = (),
        derivations: DerivationRecord | None = None,
    ) -> None:
        self.root = Path(system.real_path(root.expanduser()))
        if not self.root.is_dir():
            raise ConfigError(say("workspace-not-folder", root))
        self._inside = os.path.normcase(os.path.join(self.root, ""))
        self.boundary = boundary or Boundary()
        self.privacy = Privacy(self.root, private, derivations, partial(self.walk, NOISE.__contains__, strict=False))

    def within(self, boundary: Boundary) -> "Workspace":
        """The workspace as another user has it. A guest has a folder of their own."""
        root = boundary.guests_workspace if boundary.is_guest else self.root
        return Workspace(root, boundary=boundary, private=self.private_patterns, derivations=self.privacy.record)

    @property
    def has_private(self) -> bool:
        return bool(self.privacy.patterns or self.privacy.patterns_within())

    @property
    def private_patterns(self) -> list[str]:
        return [pattern.written for pattern in self.privacy.patterns]

    @cached_property
    def installed(self) -> list[Path]:
        """The parts of Python and Longrein that lie in here. Tools may read them, but not change them."""
        paths = [
            path for each in own_code.installed_paths() if self.root in (path := Path(system.real_path(each))).parents
        ]
        return [path for path in paths if not any(each in path.parents for each in paths)]

    def covers(self, other: "Workspace") -> bool:
        """Whether `other` is the same folder, in which a path means the same, with no less kept private."""
        return other.root == self.root and set(self.private_patterns) <= set(other.private_patterns)

    def check_changeable(self, path: Path) -> None:
        if any(map(path.is_relative_to, self.installed)):
            raise ToolError(say("longrein-runs-there", self.name_of(path)))

    def locate(self, path: str) -> Path:
        """Where `path` really is, links followed. Raises `ToolError` if that is out of bounds."""
        if "\0" in path or len(path) > 4096:
            raise ToolError(say("not-a-valid-path"))
        if system.is_unsafe_name(path, self.root):
            raise ToolError(say("no-plain-file", path))
        # Strings, since pathlib would be most of a read's cost.
        named = os.path.join(self.root, os.path.expanduser(path))
        if not path.isascii() and not os.path.lexists(named):
            named = str(self._saved_as(path) or named)
        real = system.real_path(named)
        if not os.path.normcase(real + os.sep).startswith(self._inside):
            raise ToolError(say("outside-workspace", path))
        if any(self._is_secret(each) for each in {real, named}):
            raise ToolError(say("secret-file", path))
        return Path(real)

    def name_of(self, path: Path) -> str:
        return os_text(path.relative_to(self.root).as_posix())

    def is_private(self, path: Path) -> bool:
        return self.privacy.is_private(str(path))

    def walk(
        self,
        skipping: Callable[[str], bool] = lambda _: False,
        strict: bool = True,
        *,
        within: Path | None = None,
        closed: Collection[str] = (),
    ) -> Iterator[os.DirEntry[str]]:
        """Everything, hidden things too, though no hidden or `closed` folder is entered and no link is followed."""
        folders, count = [str(within or self.root)], 0
        for folder in folders:
            try:
                entries = list(os.scandir(folder))
            except OSError:
                continue
            count += len(entries)
            if count > MOST_WALKED:
                if not strict:
                    return
                raise ToolError(say("workspace-too-large", f"{MOST_WALKED:,}"))
            for entry in entries:
                if not skipping(entry.name):
                    yield entry
                    is_folder = entry.is_dir(follow_symlinks=False) and not system.is_link(entry)
                    if is_folder and not self.hides(entry) and entry.name not in closed:
                        folders.append(entry.path)

    def hides(self, entry: os.DirEntry[str]) -> bool:
        return is_secret_name(entry.name) or self.boundary.keeps_out(entry.path)

    def idle_private_patterns(self) -> list[str]:
        """Those that match no file, and so may be mistyped. A very large workspace is not checked."""
        paths = list(map(str, islice(self.files(), _MOST_CHECKED))) if self.privacy.patterns else []
        if len(paths) == _MOST_CHECKED:
            return []
        return [pattern.written for pattern in self.privacy.patterns if not any(map(pattern.matches, paths))]

    def files(self, folder: Path | None = None, enters: Callable[[Path], bool] | None = None) -> Iterator[Path]:
        """Every visible file, shallow ones first. By default no dot folder, dependency or linked folder is entered."""
        folders = [str(folder or self.root)]
        for current in folders:
            for entry in self._visible(current):
                if entry.is_file():
                    yield Path(entry.path)
                elif enters(Path(entry.path)) if enters else not (system.is_link(entry) or _is_aside(entry.name)):
                    folders.append(entry.path)

    def has_files(self) -> bool:
        return any(self.files())

    def has_several_files(self) -> bool:
        files = self.files()
        return bool(next(files, None) and next(files, None))

    def file_names(self) -> list[str]:
        return [
            os_text(str(file)[len(self._inside) :]).replace(os.sep, "/") for file in islice(self.files(), MOST_WALKED)
        ]

    def entries(self, folder: Path) -> Iterator[Path]:
        return (Path(entry.path) for entry in self._visible(str(folder)))

    def _visible(self, folder: str) -> Iterator[os.DirEntry[str]]:
        try:
            self.locate(folder)
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except (ToolError, OSError):
            return
        for entry in entries:
            with suppress(ToolError, OSError):
                if system.is_link(entry):
                    self.locate(entry.path)
                if not self.hides(entry) and (entry.is_file() or entry.is_dir()):
                    yield entry

    def _saved_as(self, path: str) -> Path | None:
        """Undoes `name_of`: an archive from Windows unpacks to names in GBK or Big5, which are shown decoded."""
        for encoding in LEGACY_ENCODINGS:
            with suppress(UnicodeError):
                if os.path.lexists(saved := self.root / os.fsdecode(path.encode(encoding))):
                    return saved
        return None

    def _is_secret(self, path: str) -> bool:
        within = path[len(self._inside) :] if os.path.normcase(path).startswith(self._inside) else ""
        return any(map(is_secret_name, within.split(os.sep))) or self.boundary.keeps_out(path)


def is_secret_name(name: str) -> bool:
    name = folded(name).partition(".before-undo")[0]
    return name not in _TEMPLATES and bool(_SECRET_NAME.match(name.rstrip(". ~")))


def _is_aside(folder: str) -> bool:
    return folder.startswith(".") or folder in NOISE
