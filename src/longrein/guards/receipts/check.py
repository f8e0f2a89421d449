"""Gives each number and link in an answer its receipt: where it came from, if anywhere."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property

from msgspec import Struct

from longrein.core.conversation import Conversation
from longrein.core.events import Receipt
from longrein.core.messages import Message, ToolCall, text_of
from longrein.guards.receipts.common import is_common, is_gainsaid, is_rate, is_unknown_code
from longrein.guards.receipts.equations import worked_sums
from longrein.guards.receipts.numbers import Written, numbers_in, plain_text, readings_in
from longrein.tools.registry import Registry

USER, WORKING = "user", "working"
MOST_RECEIPTS = 200

CODE_BLOCK = re.compile(r"^ *```.*?(?:^ *```|\Z)", re.DOTALL | re.MULTILINE)
# Chinese belongs to an address only where it starts a part of it, since no space need follow one.
_LINK = re.compile(r"https?://(?:[!#-&*-;=?-Z_a-z~]|\([\w%,.-]*\)|(?<=[/=#])[\u3400-\u9fff]+)+")
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_DAY, _YEAR = r"[0-3]?\d(?:st|nd|rd|th)?", r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"(?<![\d.,])(?:{_YEAR}[-/.]\d\d?[-/.]\d\d?|{_YEAR}-[01]\d|\d\d?[-/.]\d\d?[-/.]{_YEAR}|[0-2]?\d:[0-5]\d(?::\d\d)?"
    rf"|{_YEAR} ?年|[01]?\d ?月 ?[0-3]?\d ?[日号]|{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?|[0-3]?\d(?:st|nd|rd|th))(?!\d)"
    rf"|\b(?:{_MONTH} (?:{_DAY}(?:,? {_YEAR})?|{_YEAR})|(?:in|since|until|year|Q[1-4]) {_YEAR})(?![\d%]|[.,]\d)"
)
_MONTH_AND_DAY = re.compile(r"(?<=\d{4})-\d\d-\d\d")
# In a list, or in a file.
_POSITION = re.compile(r"^[ #*]*\d+[.)、] |\b(?:[Ll]ine|[Rr]ow)s? \d+(-\d+)?|第 ?\d+ ?行", re.MULTILINE)
_NAME = re.compile(r"\b(?:[\w-]{1,200}\.(?:csv|tsv|xlsx?|docx|pptx|pdf|txt|md|png)|[A-Za-z]+_\w+)\b", re.ASCII)
_ADDRESS = re.compile(r"^[A-Z]{1,3}\d+: ", re.MULTILINE)  # with which each row of a sheet is shown
_QUOTED = re.compile(r"(?<!\w)'[^']*'|\"[^\"]*\"")
_CALCULATION = re.compile(
    r"\d ?[-+*/×÷^x] ?\(?\d|\b(how (much|many|long|far|old|fast)|total|sum|average|mean|difference|cost|price"
    r"|percent\w*|calculate|compute|times|plus|minus|divided|multipl\w+|square|convert|left|remain\w*|twice|double|half)\b"
    r"|%|多少|几|算|平均|总|合计|一共|差|倍|乘|除|加|减",
    re.IGNORECASE,
)


class Evidence(Struct, frozen=True, dict=True):
    name: str  # a call's id, or USER
    text: str

    @cached_property
    def values(self) -> dict[Decimal, Decimal]:
        return readings_in(self.text)

    @cached_property
    def amounts(self) -> dict[Decimal, Decimal]:
        return readings_in(_ADDRESS.sub("", self.text)) if _ADDRESS.search(self.text) else self.values


def asks_for_a_calculation(request: str) -> bool:
    return bool(re.search(r"\d", request) and _CALCULATION.search(request))


def sources_in(conversation: Conversation, instructions: str, registry: Registry) -> list[Evidence]:
    """What an answer may rest on, newest first. The model's own words do not count, even if a tool repeats them."""
    sources = []
    for message in reversed(conversation.messages()):
        seen = "".join(f"\n{picture.text}" for picture in message.pictures)
        if message.role == "tool" and not _only_restates(message.calls[0], registry):
            sources.append(Evidence(message.calls[0].id, _own_words(message, conversation) + seen))
        elif message.role == "user" and not message.nudge:
            sources.append(Evidence(USER, message.text + seen))
    return [*sources, Evidence(USER, instructions)]


def link_receipts(answer: str, sources: list[Evidence]) -> Iterator[Receipt]:
    for link in dict.fromkeys(found.rstrip(".,;:!?*_") for found in _LINK.findall(CODE_BLOCK.sub("", answer))):
        bare = re.escape(re.sub(r"^https?://(www\.)?|/?(#.*)?$", "", link))
        whole = re.compile(rf"(?<![\w-]){bare}(?![\w-]|\.\w)", re.IGNORECASE | re.ASCII)
        yield Receipt("link", link, next((source.name for source in sources if whole.search(source.text)), ""))


def number_receipts(answer: str, sources: list[Evidence], *, closely: bool = False) -> Iterator[Receipt]:
    """A receipt for each number. Looking closely adds codes, common numbers and wrong sums, only to mark."""
    texts = [source.text for source in sources]
    prose = plain_text(_POSITION.sub("", _LINK.sub("", CODE_BLOCK.sub("", answer))))
    derived = set[Decimal]()

    def receipt_for(number: Written) -> Receipt:
        is_code = prose[number.start - 1 : number.start].isupper()
        held = [(source, source.values if is_code else source.amounts) for source in sources]
        exact = ((source, number.value) for source, values in held if number.value in values)
        rounded = ((source, value) for source, values in held for value in values if number.could_be(value))
        if found := next(exact, None) or min(rounded, key=lambda pair: abs(pair[1] - number.value), default=None):
            return Receipt("number", number.text, found[0].name, f"{found[0].values[found[1]]:f}")
        return Receipt("number", number.text, WORKING if any(map(number.could_be, derived)) else "")

    sums = list(worked_sums(prose))[:MOST_RECEIPTS]
    miscounted = {each.written.text for each in sums if not each.is_right}
    for worked in sums:
        if worked.is_right and all(is_common(n) or n.value < 2 or receipt_for(n).source for n in worked.operands):
            derived.add(worked.true)
    for number in list({number.text: number for number in numbers_in(prose)}.values())[:MOST_RECEIPTS]:
        receipt = receipt_for(number)
        is_telling = not (is_common(number) or is_rate(number, prose))
        if closely and (number.text in miscounted or is_unknown_code(number, prose, texts)):
            yield Receipt("number", number.text, "")
        elif receipt.source or is_telling or (closely and is_gainsaid(number, prose, texts)):
            yield receipt


def figure_receipts(answer: str, sources: list[Evidence]) -> Iterator[Receipt]:
    """The numbers' receipts that the user sees. A date gets none, having too many ways of being written."""
    *others, instructions = sources
    standing = Evidence(USER, _MONTH_AND_DAY.sub("", instructions.text))  # or the day of the month would back a figure
    return number_receipts(undated(answer), [*others, standing], closely=True)


def undated(text: str) -> str:
    """The text without its dates, times, links and files' names."""
    return _DATE.sub(" ", _NAME.sub(" ", _LINK.sub("", text)))


def new_moments(answer: str, known: str) -> list[str]:
    """The answer's dates and times whose numbers stand together in none of those that are known."""

    def numbers(moment: str) -> set[int]:
        return set(map(int, re.findall(r"\d+", moment)))

    seen = list(map(numbers, _DATE.findall(plain_text(known))))
    return [each for each in _DATE.findall(plain_text(answer)) if not any(numbers(each) <= other for other in seen)]


def _own_words(result: Message, conversation: Conversation) -> str:
    """A result's text without line numbers, and without the model's arguments that an error quotes back."""
    if (stored := conversation.results.get(result.calls[0].id)) and stored.parts:
        return text_of(stored.parts, numbered=False)[: stored.shown]
    return result.text if result.ok else _QUOTED.sub(" ", result.text)


def _only_restates(call: ToolCall, registry: Registry) -> bool:
    tool = registry.get(call.name)
    return bool(tool and tool.traits.only_restates and tool.traits.only_restates(call.arguments))
