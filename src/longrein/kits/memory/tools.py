"""memory_save and memory_search, and the layer that recalls notes into a turn."""

import re
from collections.abc import Callable
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.context import NOTES_HEADING
from longrein.core.errors import ModelError, ToolError
from longrein.core.events import Recalled
from longrein.core.hooks import Middleware
from longrein.core.messages import Json, Reply, ToolCall
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.tokens import text_tokens
from longrein.kits.memory.memory import Memory, Scope, described
from longrein.models.agreed import HOLDS_PERSONAL, warn_of_withholding
from longrein.store.notes import Note, Notes
from longrein.tools.kit import Host
from longrein.tools.traits import Action

RECALLED_TOKENS, COMPACT_RECALLED_TOKENS = 600, 150
_MOST_RECALLED = 12


class MemoryTools(Struct, frozen=True):
    memory: Memory
    host: Host

    def memory_save(
        self,
        text: Annotated[str, "One fact or preference, in a sentence that stands alone"],
        run: Run | None,
        scope: Annotated[Scope, "user, if it holds in every workspace"] = "workspace",
        replaces: Annotated[str, "The id of a note that this corrects"] = "",
    ) -> Json:
        """Remember something for later sessions."""
        memory = self.memory
        old = _replaced(memory, text, scope, replaces)
        similar = [] if old else [note for note in memory.search(text, 2) if note.text != text]
        source = f"session {run.session_id}" if run else "command line"
        [saved] = memory.add([text], scope, source, old.id if old else "")
        result: Json = {"saved": saved} | ({"replaced": old.text} if old else {})
        if similar and not (run and run.context.prefix.compact):
            result["similar"] = {note.id: note.text for note in similar}
            result["hint"] = "If it corrects one of these, save it again with replaces."
        return result

    def memory_search(self, query: str) -> Json:
        """Search what was remembered in earlier sessions."""
        return {"notes": list(map(described, self.memory.search(query, 8)))}

    def save_action(self, arguments: Json, run: Run) -> Action:
        """Asks once outside text has been read, since a page could steer every later session through a note."""
        if run.context.private_paths:
            raise ToolError("This session has read a private file, and a note could carry that to a remote model.")
        text, asks = arguments["text"], self.host.tools.has_read_outside(run)
        title = "Remember this, in a session that has read the web" if asks else "Remember this"
        scope = arguments.get("scope", "workspace")
        asks |= scope == "user" and self.memory.notes.withholds_personal
        old = _replaced(self.memory, text, scope, arguments.get("replaces", ""))
        lines = [text, "(for every workspace)" if scope == "user" else "", f"(in place of: {old.text})" if old else ""]
        return Action(text, asks=asks, title=title, preview="\n".join(filter(None, lines)), grant=f"the note {text}")


def _replaced(memory: Memory, text: str, scope: Scope, replaces: str) -> Note | None:
    return memory.current(replaces) if replaces else memory.corrected_by(text, scope)


class WithheldNotes(Middleware, Struct, frozen=True):
    """For a model on a server that the user has not agreed to."""

    phase = "recall"
    notes: Notes

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        if self.notes.are_personal():
            results = (each.text for each in request.messages if each.role == "tool" and is_on_notes(each.calls[0]))
            found = [note_id for text in results for note_id in re.findall(r'"(\w{10})"', text)]
            if self.notes.are_personal([*run.context.ever_recalled, *found]):
                raise ModelError(HOLDS_PERSONAL)
            warn_of_withholding(run)
        return proceed(request)


def is_on_notes(call: ToolCall) -> bool:
    return call.name in (MemoryTools.memory_save.__name__, MemoryTools.memory_search.__name__)


class Recall(Middleware, Struct, frozen=True):
    """Puts notes in front of the request, and not in the instructions, so that the cached prefix stays as it is."""

    phase = "recall"
    memory: Memory

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        is_first = request.purpose == "step" and not (run.state.steps or run.state.calls or run.state.has_recalled)
        if is_first and (notes := self._chosen(run)):
            lines = [f"- {_line(note, run.context.prefix.compact)}" for note in sorted(notes, key=lambda n: n.key)]
            run.record(Recalled(tuple(note.id for note in notes), "\n".join([NOTES_HEADING, *lines])))
            request = replace(request, messages=run.context.messages())
        return proceed(request)

    def _chosen(self, run: Run) -> list[Note]:
        """Those that match, then the newest that a model saved: a preference shares few words with its occasions."""
        memory, context = self.memory, run.context
        if not (newest := memory.notes.latest(memory.workspace, 4 * _MOST_RECALLED)):
            return []
        is_few = len(newest) <= _MOST_RECALLED
        standing = [note for note in newest if is_few or note.source.startswith("session")]
        matching = memory.search(run.state.input, _MOST_RECALLED // 2) if len(newest) > 2 else []
        chosen, room = [], COMPACT_RECALLED_TOKENS if context.prefix.compact else RECALLED_TOKENS
        for note in list(dict.fromkeys([*matching, *standing]))[:_MOST_RECALLED]:
            is_in_view = note.id in context.recalled or (
                note.source.endswith(f" {run.session_id}") and not context.summary
            )
            if not is_in_view and (size := text_tokens(_line(note, context.prefix.compact))) <= room:
                chosen.append(note)
                room -= size
        return chosen


def _line(note: Note, is_compact: bool) -> str:
    return note.text if is_compact else f"{note.text} ({described(note)['date']}, id {note.id})"
