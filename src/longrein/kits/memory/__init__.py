"""Notes that outlast a session."""

from typing import Any

from longrein.core.hooks import Middleware
from longrein.core.tokens import clip
from longrein.guards.narrow.answering import not_done
from longrein.guards.narrow.keeping import only_keeps_last_answer
from longrein.kits.memory.memory import Memory
from longrein.kits.memory.recall import Recall
from longrein.kits.memory.tools import MemoryTools, WithheldNotes
from longrein.models.embedding_choice import EMBEDDING_MODEL, ready_embedder
from longrein.tools.desk import Desk, Work
from longrein.tools.kit import Host, Kit
from longrein.tools.tool import Tool

_NOTE_TOKENS = 300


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


def _remember(desk: Desk) -> str:
    """The note is the user's own sentence or the last answer, which no model can then have got wrong."""
    is_last_answer = only_keeps_last_answer(desk) and desk.is_follow_up
    result = desk.call("memory_save", text=clip(desk.last.answer, _NOTE_TOKENS) if is_last_answer else desk.question)
    return desk.words("I will remember that.", "好的，我记住了。") if result.outcome == "ok" else not_done(desk, result)


_REMEMBER = Work(
    "Remember it for later",
    ["以后都叫我老陈", "Keep in mind that I work part time"],
    _remember,
    needs=["memory_save"],
    confirmation="Does it tell something to keep in mind for later?",
)
kit = Kit("memory", _tools, settings=[EMBEDDING_MODEL], layers=_layers, work=[_REMEMBER])
