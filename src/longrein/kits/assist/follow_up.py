"""Makes a message that leans on the conversation stand alone, since a narrow question is asked without it."""

from itertools import takewhile

from msgspec.structs import replace

from longrein.core.context import UNDERSTOOD, Context
from longrein.core.tokens import clip, text_tokens
from longrein.guards.receipts.numbers import values_in
from longrein.host.patterns import lazy_pattern
from longrein.host.terms import telling_words
from longrein.host.text import has_chinese
from longrein.tools.desk import Desk, Exchange, Form

_MESSAGE_TOKENS = 150
_MOST_NEW_WORDS = 3
_TURNS_REMEMBERED = 3
_LEANS = lazy_pattern(
    r"(?i)^(and|what about|how about|only|just|with|by)\b|\b(it|its|that|those|them|these|they|their|same|instead)\b"
    r"|^那|呢\W*$|[它他她]们?|[这那][个些份段几句条]|刚才|上面"
)

# Unless this comes last, the model answers the message. Unless it is in the message's language, it translates.
_REMINDER = "Rewrite it to name what it is about. Do not answer it or carry it out."
_CHINESE_REMINDER = "用中文改写这句话，补上它说的是什么。不要回答，也不要照做。"
_EXAMPLES = (
    ("User: How many orders came from Leeds?\nAssistant: 41.", "and York?", "How many orders came from York?"),
    ("User: 合同哪天到期？\nAssistant: 6 月 30 日。", "帮我写一句生日祝福", "帮我写一句生日祝福"),
    ("User: 哪个月的运费最高？\nAssistant: 一月，820 元。", "最低的呢", "哪个月的运费最低？"),
    (
        "User: What does a chair cost?\nAssistant: 35 euros.",
        "And six of them?",
        "What do six chairs cost at 35 euros each?",
    ),
    ("User: Which vans are free?\nAssistant: V2 and V5.", "who drove them last", "Who drove the vans V2 and V5 last?"),
    ("User: Think of a motto\nAssistant: Bread worth waking for.", "shorter", "Make the motto shorter"),
    (
        "User: 甲乙两组各多少人？\nAssistant: 甲组 12 人，乙组 17 人。",
        "它们差多少？",
        "甲组 12 人，乙组 17 人，两组差多少？",
    ),
    ("User: When does the bus leave?\nAssistant: At 7:10.", "move that to 7:30", "Move the time of the bus to 7:30"),
    (
        "User: Is it raining in Lyon?\nAssistant: No.",
        "Draft a note asking Kim for the keys",
        "Draft a note asking Kim for the keys",
    ),
)


def _to_rewrite(turns: str, message: str) -> str:
    return f"{turns}\n\nNew message: {message}\n{_CHINESE_REMINDER if has_chinese(message) else _REMINDER}"


# Given a way to say that the message is clear already, it says so of "who supplies those?" too.
STANDALONE = Form(
    "standalone",
    "Rewrite the user's new message so that it can be understood without the conversation, in its own language. "
    "Say what its words such as 'it' or 'those' stand for. If it is clear by itself, repeat it.",
    [(_to_rewrite(turns, message), rewritten) for turns, message, rewritten in _EXAMPLES],
    most_tokens=120,
)


def make_standalone(desk: Desk) -> None:
    message, exchanges = desk.question, _exchanges(desk.run.context)[-_TURNS_REMEMBERED:]
    if not exchanges or "follow_up" in desk.without or text_tokens(message) > _MESSAGE_TOKENS:
        return
    turns = "\n".join(f"User: {_short(each.question)}\nAssistant: {_short(each.answer)}" for each in exchanges[-2:])
    rewritten = desk.ask(STANDALONE, _to_rewrite(turns, message))
    brought_in = (telling_words(rewritten) - telling_words(message)) & telling_words(turns)
    desk.last = replace(exchanges[-1], file=next((each.file for each in reversed(exchanges) if each.file), ""))
    desk.last_query = next((each for each in reversed(exchanges) if each.sql), Exchange())
    if brought_in and _asks_the_same(rewritten, message, turns):
        desk.question, desk.is_follow_up = rewritten, True
        return
    desk.earlier = f"{_short(desk.last.question)}\n{_short(desk.last.answer)}"
    desk.is_follow_up = bool(brought_in or _LEANS.search(message))


def _asks_the_same(rewritten: str, message: str, turns: str) -> bool:
    """The model may have answered the message, carried it out or translated it."""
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


def _exchanges(context: Context) -> list[Exchange]:
    exchanges: list[Exchange] = []
    for message in takewhile(lambda each: each is not context.request, context.history):
        if message.role == "user" and not message.nudge:
            exchanges.append(Exchange(context.without_notes(message.text)))
        elif exchanges and message.role == "tool" and message.ok:
            results = [context.results[call.id] for call in message.calls if call.id in context.results]
            file = next((source.path for result in results for source in result.sources), exchanges[-1].file)
            exchanges[-1] = replace(exchanges[-1], calls=(*exchanges[-1].calls, *message.calls), file=file)
        elif exchanges and message.role == "assistant" and not message.calls and message.text != UNDERSTOOD:
            exchanges[-1] = replace(exchanges[-1], answer=message.text.strip())
    return exchanges


def _short(text: str) -> str:
    return clip(text, _MESSAGE_TOKENS)
