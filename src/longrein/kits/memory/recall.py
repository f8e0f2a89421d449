"""The layer that recalls notes into a turn."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.conversation import NOTES_HEADING
from longrein.core.events import Recalled
from longrein.core.hooks import Middleware
from longrein.core.messages import Reply
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.tokens import text_tokens
from longrein.kits.memory.clauses import part_of
from longrein.kits.memory.memory import Memory, described
from longrein.machine.patterns import lazy_pattern
from longrein.store.notes import Note
from longrein.store.workspaces import Workspaces

RECALLED_TOKENS, COMPACT_RECALLED_TOKENS = 600, 150
_CANDIDATES = 48
_MATCHES = 6
_LEAST_PART_TOKENS = 40
_WORD = lazy_pattern(r"[a-z]+|[^\W\d]")


class Recall(Middleware, Struct, frozen=True):
    """Puts notes in front of the request, and not in the instructions, so that the cached prefix stays as it is."""

    phase = "recall"
    memory: Memory

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        is_first = request.purpose == "step" and not (run.state.steps or run.state.calls or run.state.has_recalled)
        if is_first and not self.memory.notes.user:
            self._tell_of_renamed(run)
        if is_first and (chosen := self._chosen(run)):
            lines = [f"- {chosen[note]}" for note in sorted(chosen, key=lambda note: note.key)]
            run.record(Recalled(tuple(note.id for note in chosen), "\n".join([NOTES_HEADING, *lines])))
            request = replace(request, messages=run.conversation.messages())
        return proceed(request)

    def _tell_of_renamed(self, run: Run) -> None:
        workspaces, folder = Workspaces(self.memory.notes.database), self.memory.workspace
        if workspaces.has_had_one_run(folder) and (lines := workspaces.left_behind(folder, ("note", "schedule"))):
            run.warn("renamed", lines[0])

    def _chosen(self, run: Run) -> dict[Note, str]:
        """Each note's line. An instruction shares few words with its occasions, so those have half of the room."""
        memory, conversation = self.memory, run.conversation
        if not (newest := memory.notes.latest(memory.workspace, _CANDIDATES)):
            return {}
        is_compact, chosen = conversation.prefix.compact, dict[Note, str]()
        whole = COMPACT_RECALLED_TOKENS if is_compact else RECALLED_TOKENS

        def is_in_view(note: Note) -> bool:
            return note.id in conversation.recalled or (
                note.source.endswith(f" {run.session_id}") and not conversation.summary
            )

        def take(notes: Sequence[Note], up_to: int, in_part: bool = False) -> None:
            for note in (each for each in notes if not (each in chosen or is_in_view(each))):
                room = up_to - sum(map(text_tokens, chosen.values()))
                line = note.text if is_compact else f"{note.text} ({described(note)['date']}, id {note.id})"
                mark = f"(in part, id {note.id})"
                if text_tokens(line) <= room:
                    chosen[note] = line
                elif in_part and room >= _LEAST_PART_TOKENS:
                    share = max(room * 2 // 3, _LEAST_PART_TOKENS) - text_tokens(mark)
                    chosen[note] = f"{part_of(note.text, run.state.input, share)} {mark}"

        standing = _unusual_first(memory.notes.standing(memory.workspace, 4 * _CANDIDATES))
        is_tight = len(newest) > 2 or sum(text_tokens(note.text) for note in newest) > whole // 2
        matching = memory.search(run.state.input, _MATCHES) if is_tight else []
        is_few = len(newest) < _CANDIDATES
        others = _unusual_first([note for note in newest if is_few or note.source.startswith("session")])
        take(standing, whole // 2)
        take(matching, whole, in_part=True)
        take(standing, whole, in_part=True)
        take(others, whole)
        take(others if is_few else (), whole, in_part=True)
        return chosen


def _unusual_first(notes: Sequence[Note]) -> list[Note]:
    """The notes, with those that have few words of their own last, so that no run of like notes fills the room."""
    first, later, seen = list[Note](), list[Note](), set[str]()
    for note in notes:
        words = set(_WORD.findall(note.text.lower()))
        (later if 4 * len(words & seen) >= 3 * len(words) else first).append(note)
        seen |= words
    return first + later
