"""The memory that the settings describe."""

import re
from collections.abc import Callable

from longrein.core.errors import ConfigError
from longrein.host.extras import has_extra, require_extra
from longrein.host.settings import Settings
from longrein.host.workspace import Workspace
from longrein.kits.memory.embedding import DEFAULT_MODEL, MODEL_FILE, Embedder
from longrein.kits.memory.memory import Memory
from longrein.models.choosing import models_folder
from longrein.store.notes import Notes


def open_memory(settings: Settings, workspace: Workspace, open_notes: Callable[[], Notes]) -> Memory:
    """A run never downloads the sentence model: it is used once `longrein memory` has fetched it."""
    embedder = chosen_embedder(settings)
    is_ready = embedder and (embedder.folder / MODEL_FILE).exists()
    return Memory(open_notes, str(workspace.root), embedder if is_ready else None)


def chosen_embedder(settings: Settings) -> Embedder | None:
    name = settings.trusted_text("LONGREIN_EMBEDDING_MODEL")
    if name.lower() == "none" or not (name or has_extra("embeddings")):
        return None
    require_extra("embeddings", "LONGREIN_EMBEDDING_MODEL")
    if name and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise ConfigError(f"LONGREIN_EMBEDDING_MODEL must be ORG/REPO or none, not {name!r}.")
    return Embedder(name or DEFAULT_MODEL, models_folder(settings) / (name or DEFAULT_MODEL).replace("/", "--"))
