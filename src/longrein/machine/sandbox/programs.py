"""The programs that a command finds: the project's and the user's first, then Longrein's Python, then the system's."""

import os
import re
import sys
from collections.abc import Iterable
from glob import glob
from pathlib import Path

from longrein.machine import own_code
from longrein.machine.workspace import Workspace

# Never all of / or /etc: the one has the host's sockets, and the other its accounts and keys.
SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/fonts", "/etc/matplotlibrc"),
    *("/etc/libreoffice", "/etc/papersize", *glob("/opt/libreoffice*")),
)
_SOURCES = ("/usr/src", "/usr/local/src")  # where containers keep applications, and no program
_SYSTEMS_OWN = re.compile(r"/usr(/local)?(/(include|share|lib\w*))?|.*/s?bin")
# What a toolchain keeps beside its programs. Never the whole prefix, which may hold settings, data or a token.
_PARTS = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")
_PARTS_BY_SIGN = {"shims": ("bin", "versions", "version"), "VERSION": ("src", "pkg", "go.env"), "release": ("conf",)}
_PASSED_ON = ("TZ", "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOROOT", "PYENV_VERSION", "RUSTUP_TOOLCHAIN")


def environment(workspace: Workspace | None = None) -> dict[str, str]:
    own = list(map(str, _users_folders(workspace))) if workspace else []
    folders = [*own, os.path.dirname(sys.executable), "/usr/local/bin", "/usr/local/go/bin", "/usr/bin", "/bin"]
    variables = {
        "PATH": os.pathsep.join(dict.fromkeys(folders)),
        "HOME": "/tmp",
        "LANG": "C.UTF-8",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUNBUFFERED": "1",  # or a program that is stopped takes its output with it
        "OPENBLAS_NUM_THREADS": "2",  # each thread reserves memory, which the cap counts
        "MPLBACKEND": "Agg",
        "RUSTUP_HOME": str(_rustup()),
    }
    variables |= {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    if workspace and (own_environment := _projects_environment(workspace)):
        variables["VIRTUAL_ENV"] = str(own_environment)
    return variables


def readable(workspace: Workspace) -> list[str]:
    """What those programs need from outside the workspace."""
    pythons = {sys.prefix, sys.base_prefix, str(Path(os.path.realpath(sys.executable)).parent.parent)}
    paths = [Path(prefix, part) for prefix in sorted(pythons) for part in ("bin", *_PARTS)]
    paths.append(Path(__file__).parents[2])  # Longrein itself, which an editable install keeps elsewhere
    toolchains = [_rustup() / "toolchains", _rustup() / "settings.toml"]
    for folder in _users_folders(workspace):
        toolchains += _toolchain(folder)
        if (python := folder / "python").is_symlink():  # a virtual environment's, which leads to the one that made it
            for target in (os.path.normpath(folder / os.readlink(python)), os.path.realpath(python)):
                toolchains += _toolchain(Path(target).parent) if _is_python(Path(target)) else []
    paths += [path for path in toolchains if not _is_anothers(path, workspace)]
    outside = [path for path in paths if path.exists() and _is_harmless(path, workspace)]
    shut = closed(workspace, SYSTEM)
    needed = [
        path
        for path in outside
        if not path.is_relative_to(workspace.root)
        and (any(map(path.is_relative_to, shut)) or not any(map(path.is_relative_to, SYSTEM)))
    ]
    return [*SYSTEM, *dict.fromkeys(str(path) for path in needed if not any(each in path.parents for each in needed))]


def closed(workspace: Workspace, shown: Iterable[str]) -> list[Path]:
    """The places within the `shown` folders that are no system's: the application, its data, and other workspaces."""
    boundary, root = workspace.boundary, workspace.root
    applications = [os.getcwd(), own_code.script_folder(), str(Path.home()), boundary.served, *_SOURCES]
    places = [os.path.realpath(each) for each in applications if each and not _SYSTEMS_OWN.fullmatch(each)]
    existing = [each for each in (*map(Path, places), Path.cwd() / ".env", *boundary.hidden, root) if each.exists()]
    existing += [beside for each in boundary.hidden if each.is_file() for beside in each.parent.glob(f"{each.name}-*")]
    found = []
    for folder in shown:  # such as /lib, which is a second way into /usr/lib
        real = Path(os.path.realpath(folder))
        found += [Path(folder, each.relative_to(real)) for each in existing if real in each.parents]
    return [each for each in dict.fromkeys(found) if not each.is_relative_to(root)]


def _users_folders(workspace: Workspace) -> list[Path]:
    """The folders of the project's environment and the active one, and those that the user has added to the path."""
    active = [f"{each}/bin" for each in [_projects_environment(workspace)] if each]
    active += [f"{os.environ[name]}/bin" for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(name)]
    listed = [each for each in (*active, *os.environ.get("PATH", "").split(os.pathsep)) if os.path.isabs(each)]
    added = [Path(each) for each in listed if not re.fullmatch(r"(/usr(/local)?)?/s?bin/?|/mnt/[a-z]/.*", each)]
    return [
        each for each in added if each.is_dir() and _is_harmless(each, workspace) and not _is_anothers(each, workspace)
    ]


def repository_above(root: Path) -> Path | None:
    return next((each for each in root.parents if (each / ".git").exists()), None)


def _projects_environment(workspace: Workspace) -> Path | None:
    """The virtual environment in the workspace or else, for its owner, at the top of its repository."""
    top = None if workspace.boundary.user or (workspace.root / ".git").exists() else repository_above(workspace.root)
    for found in (folder / name for folder in (workspace.root, top) if folder for name in (".venv", "venv")):
        is_linked = (found / "bin").resolve() != found / "bin"  # a link could lead anywhere
        if (found / "pyvenv.cfg").is_file() and not is_linked:
            return found
    return None


def _is_anothers(path: Path, workspace: Workspace) -> bool:
    real = Path(os.path.realpath(path))
    return not real.is_relative_to(workspace.root) and any(
        map(real.is_relative_to, workspace.boundary.others_folders())
    )


def _toolchain(folder: Path) -> list[Path]:
    prefix = folder.parent
    if folder.name not in ("bin", "shims") or prefix == Path.home():
        return [folder]
    parts = [*_PARTS, *(part for sign, more in _PARTS_BY_SIGN.items() if (prefix / sign).exists() for part in more)]
    return [folder, *(prefix / part for part in parts)]


def _is_python(program: Path) -> bool:
    """Whether it really is a Python's folder, since a command can point a link in the workspace at any other."""
    return program.parent.name == "bin" and any(program.parent.parent.glob("lib/python3*/os.py"))


def _is_harmless(path: Path, workspace: Workspace) -> bool:
    """Whether it holds neither the home folder, the workspace nor Longrein's own files, by any name."""
    real = Path(os.path.realpath(path))
    if real.is_relative_to(workspace.root) and not path.is_relative_to(workspace.root):
        return False  # a second way in, without the covers
    kept_out = (Path.home().resolve(), workspace.root, *workspace.boundary.hidden)
    return not any(each.is_relative_to(real) for each in kept_out)


def _rustup() -> Path:
    return Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
