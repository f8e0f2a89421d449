"""memory_save and memory_search, and the layer that keeps personal notes from a server."""

import re
from collections.abc import Callable
from typing import Annotated

from msgspec import Struct

from longrein.core.errors import ModelError, ToolError
from longrein.core.hooks import Middleware
from longrein.core.messages import Json, Reply, ToolCall
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.words import say
from longrein.kits.memory.clauses import rest_of
from longrein.kits.memory.memory import Memory, Scope, described
from longrein.models.agreed import HOLDS_PERSONAL, warn_of_withholding
from longrein.store.notes import Notes
from longrein.tools.kit import Host
from longrein.tools.traits import Action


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
        old = memory.current(replaces) if replaces else None
        similar = [] if old or (run and run.conversation.prefix.compact) else memory.similar_to(text)
        source = f"session {run.session_id}" if run else "command line"
        [saved] = memory.add([text], scope, source, old)
        result: Json = {"saved": saved} | ({"replaced": old.text} if old else {})
        if old and (rest := rest_of(old.text, text)):
            result["kept_as_a_note"] = rest
        if similar:
            result["similar"] = {note.id: note.text for note in similar}
            result["hint"] = "Only if it makes one of these untrue, save it again with replaces."
        return result

    def memory_search(self, query: str) -> Json:
        """Search what was remembered in earlier sessions."""
        return {"notes": list(map(described, self.memory.search(query, 8)))}

    def save_action(self, arguments: Json, run: Run) -> Action:
        """Asks once outside text has been read, since a page could steer every later session through a note."""
        if run.conversation.private_paths:
            raise ToolError("This session has read a private file, and a note could carry that to a remote model.")
        is_child = len(run.lineage) > 1  # its task may quote whatever its parent has read
        text, asks = arguments["text"], is_child or self.host.tools.has_read_outside(run.conversation)
        title = say("remember-after-outside") if asks else say("remember-this")
        scope = arguments.get("scope", "workspace")
        asks |= scope == "user" and self.memory.notes.withholds_personal
        old = self.memory.current(arguments["replaces"]) if arguments.get("replaces") else None
        lines = [text, "(for every workspace)" if scope == "user" else "", f"(in place of: {old.text})" if old else ""]
        return Action(text, asks=asks, title=title, preview="\n".join(filter(None, lines)), grant=f"the note {text}")


class WithheldNotes(Middleware, Struct, frozen=True):
    """Keeps personal notes from a model on a server that the user has not agreed to."""

    phase = "recall"
    notes: Notes

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        if self.notes.are_personal():
            results = (each.text for each in request.messages if each.role == "tool" and is_on_notes(each.calls[0]))
            found = [note_id for text in results for note_id in re.findall(r'"(\w{10})"', text)]
            if self.notes.are_personal([*run.conversation.ever_recalled, *found]):
                raise ModelError(HOLDS_PERSONAL)
            warn_of_withholding(run)
        return proceed(request)


def is_on_notes(call: ToolCall) -> bool:
    return call.name in (MemoryTools.memory_save.__name__, MemoryTools.memory_search.__name__)
