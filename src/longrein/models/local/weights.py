"""Finds the GGUF file that `-m local…` means, fetching it the first time."""

import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from longrein.core.abort import Abort
from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.machine.extras import require_extra
from longrein.machine.turns import turn_at
from longrein.models.local.download import NotOfferedError, Progress, need_space
from longrein.models.local.hub import HubFile, ModelHub
from longrein.models.local.quantisations import chosen_among

DEFAULT_REPOS = ("ggml-org/SmolLM3-3B-GGUF", "HuggingFaceTB/SmolLM3-3B")

_SOURCE_FILES = re.compile(r"config\.json|tokenizer\.json|chat_template\.jinja|model[\w-]*\.safetensors")
_READY = "ready.txt"  # names the model's file, and is written last


def weights_for(choice: str, models: Path, progress: Progress, meanwhile: Callable[[], None] = lambda: None) -> Path:
    """`meanwhile` is called before a download."""
    if choice.lower().endswith(".gguf"):
        return _checked(Path(choice).expanduser())
    repos = _repos(choice)
    try:
        if ready := _ready(repos, models):
            return ready
        models.mkdir(parents=True, exist_ok=True)
        meanwhile()
        with turn_at(models, Abort()):
            return _ready(repos, models) or _fetch_first(repos, models, progress)
    except OSError as error:
        raise ConfigError(say("cannot-keep-model", models, error.strerror)) from error


def listed(models: Path) -> Iterator[tuple[str, Path]]:
    """Each downloaded model, by the name that -m takes."""
    for marker in sorted(models.glob(f"*/{_READY}")):
        repo = marker.parent.name.replace("--", "/", 1).replace("@", ":")
        if (path := _ready((repo,), models)) and path.suffix == ".gguf":
            yield "local" if path == _ready(DEFAULT_REPOS, models) else f"local/{repo}", path


def folders_of(choice: str, models: Path) -> list[Path]:
    """Where a model's download is kept, whole or in part. A file of the user's own is in no such place."""
    if choice.lower().endswith(".gguf"):
        file = Path(choice).expanduser().resolve()
        found = [path.parent for _, path in listed(models) if path.resolve() == file]
    else:
        found = [folder for repo in _repos(choice) if (folder := _folder(repo, models)).is_dir()]
    if not found:
        raise ConfigError(f"Longrein has not downloaded {choice or 'local'}. See: longrein model list")
    return found


def _repos(choice: str) -> tuple[str, ...]:
    """Where to look, in order. A ready GGUF file is a third of the download that converting needs."""
    if not (found := re.fullmatch(r"(\w[\w.-]*/\w[\w.-]*)?(:\w[\w.-]*)?", choice)):
        raise ConfigError(say("not-a-local-model", choice))
    repo, quantisation = found[1], (found[2] or "").upper()
    if not repo or repo == DEFAULT_REPOS[-1]:
        repos: tuple[str, ...] = DEFAULT_REPOS[:1] if quantisation else DEFAULT_REPOS
    else:
        repos = (repo,) if "gguf" in repo.lower() else (f"{repo}-GGUF", repo)
    return tuple(each + quantisation for each in repos)


def _checked(path: Path) -> Path:
    try:
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise ConfigError(say("not-gguf", path))
    except OSError as error:
        raise ConfigError(say("cannot-open-model", path, error.strerror)) from error
    return path.resolve()


def _folder(repo: str, models: Path) -> Path:
    return models / repo.replace("/", "--").replace(":", "@")


def _ready(repos: tuple[str, ...], models: Path) -> Path | None:
    for repo in repos:
        marker = _folder(repo, models) / _READY
        if marker.exists() and (path := marker.parent / marker.read_text("utf-8")).is_file():
            return path
    return None


def _fetch_first(repos: tuple[str, ...], models: Path, progress: Progress) -> Path:
    """Fetch the model from the first of the repositories that the hub offers."""
    hub = ModelHub(progress)
    for repo in repos[:-1]:
        with suppress(NotOfferedError):
            return _fetch(hub, repo, _folder(repo, models), progress)
    return _fetch(hub, repos[-1], _folder(repos[-1], models), progress)


def _fetch(hub: ModelHub, choice: str, folder: Path, progress: Progress) -> Path:
    repo, _, quantisation = choice.partition(":")
    parts = chosen_among(files := hub.files(repo), quantisation)
    folder.mkdir(exist_ok=True)
    if parts:
        _need_space_for(parts, folder)
        path = min(part.download(folder) for part in parts)
    elif quantisation:
        raise ConfigError(say("no-gguf-there"))
    else:
        path = _converted([file for file in files if _SOURCE_FILES.fullmatch(file.path)], folder, progress)
    (folder / _READY).write_text(path.name, "utf-8")
    shutil.rmtree(folder / "source", ignore_errors=True)
    return path


def _need_space_for(files: list[HubFile], folder: Path, more: int = 0) -> None:
    there = sum(each.stat().st_size for each in folder.iterdir())
    need_space(folder, sum(file.size for file in files) + more - there)


def _converted(files: list[HubFile], folder: Path, progress: Progress) -> Path:
    source = folder / "source"
    source.mkdir(exist_ok=True)
    config = next((file for file in files if file.path == "config.json"), None)
    kind = config and json.loads(config.download(source).read_text("utf-8")).get("model_type")
    if kind != "smollm3" or not any(file.path.endswith(".safetensors") for file in files):
        raise ConfigError(say("no-gguf-there"))
    require_extra("local", "Converting a model")
    from longrein.models.local.convert import convert

    _need_space_for(files, source, more=sum(file.size for file in files) // 3)
    for file in files:
        file.download(source)
    part = folder / "converting.part"
    convert(source, part, progress)
    return part.replace(folder / f"{folder.name.partition('--')[2]}-Q4_0.gguf")
