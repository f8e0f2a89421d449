"""Finds the GGUF file that `-m local…` means, fetching it the first time."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

from longrein.core.errors import ConfigError
from longrein.models.local.hub import HubFile, ModelHub, NotOnHubError, Progress, need_space

DEFAULT_REPOS = ("ggml-org/SmolLM3-3B-GGUF", "HuggingFaceTB/SmolLM3-3B")

_PREFERRED = ("q4_k_m", "q4_0", "q4_k_s", "q4", "q5_k_m", "q8_0")
_SOURCE_FILES = re.compile(r"config\.json|tokenizer\.json|chat_template\.jinja|model[\w-]*\.safetensors")
_READY = "ready.txt"  # names the model's file, and is written last


def weights_for(choice: str, models: Path, progress: Progress) -> Path:
    if choice.lower().endswith(".gguf"):
        return _checked(Path(choice).expanduser())
    if choice and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", choice):
        raise ConfigError(f"local/{choice} is not a model. Use local, local/FILE.gguf or local/ORG/REPO.")
    repos = (choice,) if choice else DEFAULT_REPOS
    try:
        if ready := _ready(repos, models):
            return ready
        from filelock import FileLock

        models.mkdir(parents=True, exist_ok=True)
        with FileLock(models / ".lock"):
            return _ready(repos, models) or _fetch_first(repos, models, progress)
    except OSError as error:
        raise ConfigError(f"Cannot keep the model in {models}: {error.strerror}. Set LONGREIN_MODELS.") from error


def _checked(path: Path) -> Path:
    try:
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise ConfigError(f"{path} is not a GGUF file. Download it again.")
    except OSError as error:
        raise ConfigError(f"Cannot open the model {path}: {error.strerror}.") from error
    return path.resolve()


def _folder(repo: str, models: Path) -> Path:
    return models / repo.replace("/", "--")


def _ready(repos: tuple[str, ...], models: Path) -> Path | None:
    for repo in repos:
        marker = _folder(repo, models) / _READY
        if marker.exists() and (path := marker.parent / marker.read_text("utf-8")).is_file():
            return path
    return None


def _fetch_first(repos: tuple[str, ...], models: Path, progress: Progress) -> Path:
    """Fetch the model from the first of the repositories that the hub offers."""
    for repo in repos[:-1]:
        with suppress(NotOnHubError):
            return _fetch(repo, _folder(repo, models), progress)
    return _fetch(repos[-1], _folder(repos[-1], models), progress)


def _fetch(repo: str, folder: Path, progress: Progress) -> Path:
    hub = ModelHub(progress)
    files = hub.files(repo)
    folder.mkdir(exist_ok=True)
    if parts := _best_gguf(files):
        path, *_ = [hub.download(part, folder) for part in parts]
    else:
        path = _converted(hub, [file for file in files if _SOURCE_FILES.fullmatch(file.path)], folder, progress)
    (folder / _READY).write_text(path.name, "utf-8")
    shutil.rmtree(folder / "source", ignore_errors=True)
    return path


def _best_gguf(files: list[HubFile]) -> list[HubFile]:
    """A 4-bit file if there is one, with its other parts if it is split."""
    models = [file for file in files if file.path.endswith(".gguf") and not re.search("mmproj|imatrix", file.path)]
    if not models:
        return []
    best = min(models, key=lambda file: ([name not in file.path.lower() for name in _PREFERRED], file.size))
    stem = re.sub(r"-\d{5}-of-\d{5}\.gguf$", "-", best.path)
    return sorted((f for f in models if re.fullmatch(rf"{re.escape(stem)}(\d+-of-\d+\.gguf)?", f.path)), key=str)


def _converted(hub: ModelHub, files: list[HubFile], folder: Path, progress: Progress) -> Path:
    from longrein.models.local.convert import convert

    source = folder / "source"
    source.mkdir(exist_ok=True)
    config = next((file for file in files if file.path == "config.json"), None)
    kind = config and json.loads(hub.download(config, source).read_text("utf-8")).get("model_type")
    if kind != "smollm3" or not any(file.path.endswith(".safetensors") for file in files):
        raise ConfigError("That repository has no GGUF file, and only SmolLM3 can be converted. Choose a GGUF one.")
    for file in files:
        hub.download(file, source)
    need_space(folder, sum(file.size for file in files) // 3)
    part = folder / "converting.part"
    convert(source, part, progress)
    return part.replace(folder / f"{folder.name.partition('--')[2]}-Q4_0.gguf")
