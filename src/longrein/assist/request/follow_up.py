"""Makes a message that leans on the conversation stand alone, since a narrow question is asked without it."""

import re
from itertools import takewhile

from msgspec.structs import replace

from longrein.assist.desk import Desk, Exchange
from longrein.assist.prompts import FORMS, REMARKS
from longrein.core.conversation import UNDERSTOOD, Conversation
from longrein.core.tokens import clip, text_tokens
from longrein.guards.receipts.numbers import values_in
from longrein.machine.terms import telling_words
from longrein.machine.text import has_chinese

_MESSAGE_TOKENS = 150
_MOST_NEW_WORDS = 3
_TURNS_REMEMBERED = 3
_LEANS = re.compile(
    r"(?i)^(and|what about|how about|only|just|with|by)\b|\b(it|its|that|those|them|these|they|their|same|instead)\b"
    r"|^那|呢\W*$|[它他她]们?|[这那][个些份段几句条]|刚才|上面"
)


def make_standalone(desk: Desk) -> None:
    message, exchanges = desk.question, _exchanges(desk.run.conversation)[-_TURNS_REMEMBERED:]
    if not exchanges or "follow_up" in desk.without or text_tokens(message) > _MESSAGE_TOKENS:
        return
    turns = "\n".join(f"User: {_short(each.question)}\nAssistant: {_short(each.answer)}" for each in exchanges[-2:])
    form = FORMS["standalone"]
    form = replace(form, examples={_reminded(asked): said for asked, said in form.examples.items()})
    rewritten = desk.ask(form, _reminded(f"{turns}\n\nNew message: {message}"))
    brought_in = (telling_words(rewritten) - telling_words(message)) & telling_words(turns)
    desk.last = replace(exchanges[-1], file=next((each.file for each in reversed(exchanges) if each.file), ""))
    desk.last_query = next((each for each in reversed(exchanges) if each.sql), Exchange())
    if brought_in and _asks_the_same(rewritten, message, turns):
        desk.question, desk.is_follow_up = rewritten, True
        return
    desk.earlier = f"{_short(desk.last.question)}\n{_short(desk.last.answer)}"
    desk.is_follow_up = bool(brought_in or _LEANS.search(message))


def _reminded(text: str) -> str:
    is_chinese = has_chinese(text.rpartition("\n\nNew message: ")[2])
    return f"{text}\n{REMARKS['rewrite it in chinese' if is_chinese else 'rewrite it']}"


def _asks_the_same(rewritten: str, message: str, turns: str) -> bool:
    """Whether the rewriting still asks what the message did, and has not answered, obeyed or translated it."""
    own, words = telling_words(message), telling_words(rewritten)
    # A figure that nobody gave is an answer. A small whole one may only be a month or a count, put in digits.
    has_new_figure = any(value > 12 or value % 1 for value in values_in(rewritten) - values_in(f"{turns}\n{message}"))
    return not (
        has_new_figure
        or has_chinese(message) > has_chinese(rewritten)
        or len(own - words) > len(own & words) + 1
        or len(words - own - telling_words(turns)) > max(_MOST_NEW_WORDS, len(words) // 3)
        or (message.endswith(("?", "？")) and rewritten.endswith((".", "。")))
    )


def _exchanges(conversation: Conversation) -> list[Exchange]:
    exchanges: list[Exchange] = []
    for message in takewhile(lambda each: each is not conversation.request, conversation.history):
        if message.role == "user" and not message.nudge:
            exchanges.append(Exchange(conversation.without_notes(message.text)))
        elif exchanges and message.role == "tool" and message.ok:
            results = [conversation.results[call.id] for call in message.calls if call.id in conversation.results]
            file = next((source.path for result in results for source in result.sources), exchanges[-1].file)
            exchanges[-1] = replace(exchanges[-1], calls=(*exchanges[-1].calls, *message.calls), file=file)
        elif exchanges and message.role == "assistant" and not message.calls and message.text != UNDERSTOOD:
            exchanges[-1] = replace(exchanges[-1], answer=message.text.strip())
    return exchanges


def _short(text: str) -> str:
    return clip(text, _MESSAGE_TOKENS)
