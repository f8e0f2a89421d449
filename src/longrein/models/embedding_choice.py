"""Which sentence model the settings ask for."""

import re
from functools import cache
from pathlib import Path

from longrein.core.errors import ConfigError
from longrein.machine.extras import has_extra, require_extra
from longrein.machine.settings import Setting, Settings
from longrein.models.choice import models_folder
from longrein.models.embedding import DEFAULT_MODEL, MODEL_FILE, Embedder
from longrein.models.local.download import Progress

EMBEDDING_MODEL = Setting(
    "LONGREIN_EMBEDDING_MODEL",
    "The sentence model for searching [documents](documents.md) and [notes](memory.md), or `none`",
    in_dotenv=False,
)


def ready_embedder(settings: Settings) -> Embedder | None:
    """The chosen model, if it is on this machine. A run never downloads it: `longrein index` and `memory` do."""
    embedder = chosen_embedder(settings)
    return embedder if embedder and (embedder.folder / MODEL_FILE).exists() else None


def fetched_embedder(settings: Settings, progress: Progress) -> Embedder | None:
    """The chosen model, downloaded if need be. Raises `ConfigError`."""
    if (embedder := chosen_embedder(settings)) and not ready_embedder(settings):
        from filelock import FileLock

        from longrein.models.embedding_files import fetch_model

        with FileLock(f"{embedder.folder}.lock"):
            if not ready_embedder(settings):
                fetch_model(embedder.name, embedder.folder, progress)
    return embedder


def chosen_embedder(settings: Settings) -> Embedder | None:
    name = settings.text(EMBEDDING_MODEL)
    if name.lower() == "none" or not (name or has_extra("embeddings")):
        return None
    require_extra("embeddings", EMBEDDING_MODEL.name)
    if name and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise ConfigError(f"{EMBEDDING_MODEL.name} must be ORG/REPO or none, not {name!r}.")
    return _embedder(name or DEFAULT_MODEL, models_folder(settings))


@cache  # so that a process loads the model once
def _embedder(name: str, models: Path) -> Embedder:
    return Embedder(name, models / name.replace("/", "--"))
