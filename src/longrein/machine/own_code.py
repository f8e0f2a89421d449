"""Keeps Longrein's libraries and programs from being taken from a folder that a model can write to.

It is imported before anything else, and so imports only what Python has loaded already.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from importlib.machinery import ModuleSpec

PACKAGE = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = (os.path.dirname(os.path.realpath(os.__file__)), os.path.join(sys.base_prefix, "DLLs"))
_script_folder = os.path.realpath(sys.path[0]) if sys.path and not sys.flags.safe_path else ""
_workspaces: set[str] = set()
_verdicts: dict[tuple[str, str], bool] = {}  # on each entry of the import path, by the current folder


def note_workspace(root: str) -> None:
    if root not in _workspaces:
        _workspaces.add(root)
        _verdicts.clear()


def script_folder() -> str:
    """Where the program that is running lies."""
    return _script_folder


def installed_paths() -> list[str]:
    """What Python and Longrein are run from. Whoever could change these would run code as the user."""
    parts = ("bin", "lib", "lib64", "Lib", "DLLs", "Scripts", "pyvenv.cfg")
    paths = [os.path.join(prefix, part) for prefix in (sys.prefix, sys.base_prefix) for part in parts]
    paths += [
        sys.prefix,
        sys.base_prefix,
        PACKAGE,
        *(each for each in sys.path if _is_installed(os.path.realpath(each))),
    ]
    return sorted({os.path.realpath(path) for path in paths})


def python_variables() -> dict[str, str]:
    """The environment for a Python process of Longrein's own. Start that with -P."""
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, importable(entries)))}


def find_program(name: str, *also_in: str) -> str | None:
    """Looks on the path, but in no workspace. `shutil.which` would begin with the current folder, on Windows."""
    from longrein.machine.system import system

    for folder in (*os.get_exec_path(), *also_in):
        program = os.path.join(folder, name + system.PROGRAM_ENDING)
        if os.path.isfile(program) and os.access(program, os.X_OK) and not _is_in_a_workspace(os.path.realpath(folder)):
            return program
    return None


def import_users_module(name: str) -> object:
    """Imports a module that the user has named, from wherever it lies."""
    __import__(name)
    return sys.modules[name]


def _is_in_a_workspace(path: str) -> bool:
    """The current folder counts, since it is the workspace by default."""
    folders = [each for each in (_current_folder(), *_workspaces) if each != os.path.dirname(each)]
    return any(_is_within(path, folder) for folder in folders)


def _is_installed(path: str) -> bool:
    """Whether it is among the libraries, which no tool may change even where they lie in a workspace."""
    if path == os.path.dirname(PACKAGE) or not _LIBRARY_FOLDERS.isdisjoint(path.split(os.sep)):
        return True
    return any(_is_within(path, folder) for folder in (PACKAGE, *_STANDARD_LIBRARY))


def importable(entries: "Iterable[str]") -> list[str]:
    """Those entries of an import path that no model can write to."""
    folder, kept = _current_folder(), []
    for entry in entries:
        if (verdict := _verdicts.get((entry, folder))) is None:
            path = os.path.realpath(os.path.join(folder, entry))
            verdict = _is_installed(path) or not (path in (folder, _script_folder) or _is_in_a_workspace(path))
            _verdicts[entry, folder] = verdict
        if verdict:
            kept.append(entry)
    return kept


def _current_folder() -> str:
    try:
        return os.getcwd()
    except OSError:  # it has been deleted
        return os.sep


def _is_within(path: str, folder: str) -> bool:
    return os.path.normcase(os.path.join(path, "")).startswith(os.path.normcase(os.path.join(folder, "")))


def _is_longreins_import() -> bool:
    """Whether it was Longrein, and not the user's code, that last called into the libraries."""
    frame = sys._getframe(2)
    while frame.f_code is not import_users_module.__code__:
        file = frame.f_code.co_filename
        if not file.startswith("<frozen "):
            path = os.path.realpath(file)
            if _is_within(path, PACKAGE):
                return True
            if not _is_installed(path):
                return False
        if frame.f_back is None:
            break
        frame = frame.f_back
    return False


class _Finder:
    """Stands before Python's own finder, and acts only where that would take a module from a workspace."""

    def __init__(self, standard: object) -> None:
        self._find = standard.find_spec  # type: ignore[attr-defined]

    def find_spec(self, name: str, path: "Sequence[str] | None", target: object = None) -> "ModuleSpec | None":
        entries = [each for each in (sys.path if path is None else path) if isinstance(each, str)]
        safe = importable(entries)
        unsafe = [each for each in entries if each not in safe]
        if not (unsafe and self._find(name, unsafe) and _is_longreins_import()):
            return None
        spec: ModuleSpec | None = self._find(name, safe)
        if spec is None:
            raise ModuleNotFoundError(f"No module named {name!r} outside the workspace", name=name)
        return spec


for _index, _standard in enumerate(sys.meta_path):
    if getattr(_standard, "__name__", "") == "PathFinder":
        sys.meta_path.insert(_index, _Finder(_standard))
        break
