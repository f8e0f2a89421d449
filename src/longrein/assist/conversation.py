"""The turns before a request: the user's own words, the answers, and the files that they concerned."""

from itertools import takewhile

from msgspec import Struct

from longrein.core.conversation import UNDERSTOOD, Conversation
from longrein.core.messages import Source
from longrein.core.tokens import clip
from longrein.guards.receipts.citations import passages_behind

ROWS_USED = "rows_used"  # the column of the query that counts the rows behind an answer
_TURNS_SHOWN = 3
_QUESTION_TOKENS, _ANSWER_TOKENS = 200, 90


class Turn(Struct):
    question: str
    answer: str = ""
    sources: list[Source] = []  # of its calls
    opened: list[str] = []  # the files that its calls named
    sql: str = ""  # the query that gave its answer

    @property
    def passages(self) -> list[Source]:
        """Those that its answer rests on."""
        return passages_behind(self.answer, self.question, [each for each in self.sources if each.text])

    @property
    def files(self) -> list[str]:
        queried = [each.path for each in self.sources if self.sql and not each.text]
        return list(dict.fromkeys(self.opened or queried or (each.path for each in self.passages)))

    @property
    def is_a_sum(self) -> bool:
        return "=" in self.answer and not self.sql

    @property
    def said(self) -> str:
        """The start of its answer, on one line, and a table's rows without their rules."""
        rows = (
            line.strip("| ") + ";" * line.startswith("|") for line in self.answer.splitlines() if "| ---" not in line
        )
        return clip(" ".join(" ".join(rows).split()), _ANSWER_TOKENS)

    def shown(self, with_query: bool = False) -> str:
        lines = [f"User: {clip(self.question, _QUESTION_TOKENS)}"]
        if with_query and self.sql:
            lines.append(f"Query: {clip(self.sql, _QUESTION_TOKENS)}")
        said = self.said
        unnamed = [name for name in self.files[:2] if name.rpartition("/")[2] not in said]
        return "\n".join([*lines, " ".join([f"Assistant: {said}", *(f"[{name}]" for name in unnamed)])])


def last_turns(conversation: Conversation) -> list[Turn]:
    turns: list[Turn] = []
    for message in takewhile(lambda each: each is not conversation.request, conversation.history):
        if message.role == "user" and not message.nudge:
            turns.append(Turn(conversation.without_notes(message.text)))
        elif turns and message.role == "tool" and message.ok:
            turn, [call] = turns[-1], message.calls
            result = conversation.results.get(call.id)
            turn.sources += result.sources if result and not result.withdrawn else ()
            if "path" in call.arguments:  # what a turn has written is what it was about
                turn.opened = [*(turn.opened if call.name == "files_read" else ()), str(call.arguments["path"])]
            if ROWS_USED not in (sql := str(call.arguments.get("sql", ROWS_USED))):
                turn.sql = sql
        elif turns and message.role == "assistant" and not message.calls and message.text != UNDERSTOOD:
            turns[-1].answer = message.text.strip()
    return turns[-_TURNS_SHOWN:]
