"""Which sentence model the settings ask for."""

import re
from functools import cache
from pathlib import Path

from longrein.core.errors import ConfigError
from longrein.host.extras import has_extra, require_extra
from longrein.host.settings import Setting, Settings
from longrein.kits.memory.embedding import DEFAULT_MODEL, Embedder
from longrein.models.choosing import models_folder

EMBEDDING_MODEL = Setting(
    "LONGREIN_EMBEDDING_MODEL", "The sentence model for [memory](memory.md), or `none`", in_dotenv=False
)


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
