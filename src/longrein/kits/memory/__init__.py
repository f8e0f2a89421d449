"""Notes that outlast a session."""

from typing import Any

from longrein.core.hooks import Middleware
from longrein.kits.memory.memory import Memory
from longrein.kits.memory.recall import Recall
from longrein.kits.memory.tools import MemoryTools, WithheldNotes
from longrein.models.embedding_choice import EMBEDDING_MODEL, ready_embedder
from longrein.tools.kit import Host, Kit
from longrein.tools.tool import Tool


def memory_of(host: Host) -> Memory:
    return Memory(host.notes, str(host.workspace.root), ready_embedder(host.settings))


def _tools(host: Host) -> list[Tool[..., Any]]:
    tools = MemoryTools(memory_of(host), host)
    return [
        Tool(tools.memory_save, sees_workspace=True, action=tools.save_action),
        Tool(tools.memory_search, sees_workspace=True, read_only=True),
    ]


def _layers(host: Host) -> list[Middleware]:
    layers: list[Middleware] = [WithheldNotes(host.notes)] if host.boundary.withholds_personal else []
    return [*layers, Recall(memory_of(host))] if "memory_search" in host.tools.tools else layers


kit = Kit("memory", _tools, settings=[EMBEDDING_MODEL], layers=_layers)
