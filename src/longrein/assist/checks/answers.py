"""Answers from facts that are in view. Code redoes the sums, and refuses a figure that comes from nowhere."""

import operator
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import permutations, product

from longrein.assist.desk import Desk
from longrein.assist.prompts import FORMS, REMARKS, Form
from longrein.core.errors import ToolError
from longrein.core.messages import ToolCall, ToolResult
from longrein.core.tokens import clip
from longrein.core.words import say
from longrein.formats.amounts import amounts_in
from longrein.guards.receipts.check import Evidence, new_moments, number_receipts, undated
from longrein.guards.receipts.citations import NOTHING_FOUND
from longrein.guards.receipts.equations import with_sums_redone
from longrein.guards.receipts.numbers import numbers_in, plain_text, values_in
from longrein.guards.receipts.times import worked_out
from longrein.machine.text import paragraphs

NOT_FOUND = "NOT FOUND"
_WORKING_CHARS = 600
_CONSTANTS = set(map(Decimal, (*range(13), 24, 60, 100)))
_STEPS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
# Each currency's spellings: those that go before an amount, and those that go after it.
_CURRENCIES = (
    (r"\$", "美元|美金|dollars?|USD"),
    ("€", "欧元|euros?|EUR"),
    ("£", "英镑|GBP"),
)
_DIGITS = str.maketrans("一二两三四五六七八九点", "1223456789.")
_DISCOUNT = re.compile(r"(?<![\d.十百])([1-9一二两三四五六七八九][.点]?[\d一二三四五六七八九]?) ?折(?![扣叠线算合])")
_TENTHS = re.compile(r"(?<![\d.十百第])([1-9一二两三四五六七八九])成([一二三四五六七八九]?)(?![不本员功绩品年都熟])")
# With no equals sign to hand, it cannot go on to guess the result.
_EXPRESSION_SCHEMA = {"type": "string", "pattern": "^[0-9a-z+*/^%!(),.: -]+$"}


def posed(desk: Desk, material: str) -> str:
    """The material, the conversation and the question, with a reminder of the language."""
    rates = "；".join(dict.fromkeys(_glosses(desk.question[:1000]))) if "glosses" not in desk.without else ""
    question = clip(desk.question, desk.room // 2) + (f"（{rates}）" if rates else "")
    is_reminded = desk.is_in_chinese and "language" not in desk.without
    asked = f"问题：{question}\n{REMARKS['in chinese']}" if is_reminded else f"Question: {question}"
    return paragraphs(clip(material, desk.room), desk.earlier(), asked, REMARKS["anew"] if desk.goes_on else "")


def _glosses(request: str) -> Iterator[str]:
    """Spells out Chinese ways to give a rate, which small models read backwards or as whole numbers."""
    for found in _DISCOUNT.finditer(request):
        yield f"{found[0]}后的价格 = 折前价格 * {Decimal('0.' + found[1].translate(_DIGITS).replace('.', ''))}"
    for found in _TENTHS.finditer(request):
        yield f"{found[0]} = 0.{(found[1] + found[2]).translate(_DIGITS)}"


def read(desk: Desk, material: str, thinks: bool | None, form: Form = FORMS["read"]) -> str | None:
    """The answer that the material gives, or None if it gives none."""
    answer = desk.ask(form, posed(desk, material), thinks)
    return None if not answer or NOT_FOUND in answer.upper() else checked(desk, answer, material)


def report(desk: Desk, thinks: bool | None = None) -> str:
    """The answer from all that has been found. If the model's will not do, it is the results themselves."""
    return read(desk, "\n".join(desk.facts), thinks, FORMS["report"]) or clip(desk.facts[-1], 400)


def checked(desk: Desk, answer: str, material: str) -> str | None:
    """The answer with its sums put right; or None if it has a figure that nothing backs and no sum gives."""
    if "send_back" in desk.without:
        return answer
    known, thought = given(desk, material), desk.thought
    answer = sums_checked(desk, _without_invented_currency(answer, known))
    figures, moments = unbacked(undated(answer), known, thought), new_moments(answer, known)
    if not (figures or moments):
        return answer
    expression = _plain_sum(figures, known, thought) or _expression(desk, answer, material)
    is_sound = values_in(undated(expression)) <= values_in(f"{known} {thought}") | _CONSTANTS
    worked = calculated(desk, expression) if is_sound and not unbacked(undated(expression), known, thought) else None
    if not worked:  # a date that no sum gives is most often one of the material's, in other words
        return None if figures else answer
    known += f"\n{worked}"
    if not (unbacked(undated(answer), known, thought) or new_moments(answer, known)):
        return answer
    # Of an answer that works out several figures, one sum may be only a step on the way.
    is_its_result = len(set(figures)) <= 1 or worked.endswith(f" {figures[-1]}")
    return worked if is_its_result else None


def _plain_sum(figures: list[str], known: str, thought: str) -> str:
    """The one step from two known figures that the model has thought about, if that gives the answer's own."""
    wanted, used = values_in(" ".join(figures)), sorted(values_in(known) & values_in(thought) - {0, 1})[-20:]
    for (a, b), (sign, step) in product(permutations(used, 2), _STEPS.items()):
        if {step(a, b)} == wanted:
            return f"{a:f} {sign} {b:f}"
    return ""


def _expression(desk: Desk, answer: str, material: str) -> str:
    working = f"Working: …{desk.thought[-_WORKING_CHARS:]}" if desk.thought else material
    text = paragraphs(working, f"Question: {clip(desk.question, 300)}", f"Answer: {clip(answer, 150)}")
    return str(desk.fill(FORMS["expression"], text, _EXPRESSION_SCHEMA) or "").strip()


def given(desk: Desk, material: str = "") -> str:
    """All that a figure may come from."""
    said = [f"{turn.question}\n{turn.answer}" for turn in desk.turns]
    text = paragraphs(material, *desk.facts, *said, desk.question, desk.run.conversation.prefix.users_part)
    spelled = (value for amount in amounts_in(desk.question[:2000]) for value in amount.readings.values())
    return paragraphs(text, " ".join(map(str, spelled)))


def unbacked(text: str, known: str, working: str = "") -> list[str]:
    """The text's figures that neither are known, nor come of a sum that is written out and is right."""
    receipts = number_receipts(paragraphs(working, text), [Evidence("known", known)])
    figures = {number.text for number in numbers_in(plain_text(text))}
    return [receipt.text for receipt in receipts if receipt.text in figures and not receipt.source]


def new_years(desk: Desk, text: str, known: str) -> list[str]:
    """The years of the text's dates, other than this one and those that are known."""
    years = [year for year in re.findall(r"(?<!\d)(?:19|20)\d\d(?!\d)", text) if year not in undated(text) + known]
    return [year for year in years if year not in desk.today()]


def sums_checked(desk: Desk, answer: str) -> str:
    """Redoes the sums. The calculator is called too, so that the log shows where each figure is from."""
    mended, sums = with_sums_redone(plain_text(answer))
    if sums and (calculator := _calculator(desk)):
        desk.calls([ToolCall(calculator, {"expression": expression}) for expression in sums])
    return answer if mended == plain_text(answer) else mended.replace("、", "，")


def is_a_sum(text: str) -> bool:
    return bool(re.search(r"[\w)] ?[+*/^%] ?[\w(]|\S - ?\S|\w\(", text))


def calculated(desk: Desk, expression: str) -> str | None:
    """The expression with its result, unless it is no sum."""
    try:
        value = worked_out(expression) if is_a_sum(expression) else None
    except ToolError:
        return None
    if value is not None and (calculator := _calculator(desk)):
        desk.call(calculator, expression=expression)
    return None if value is None else f"{expression} = {value}"


def nothing_found(desk: Desk) -> str:
    """Says so, with what could not be searched."""
    made = desk.run.state.calls.values()
    unread = dict.fromkeys(note for each in made if each.result.kind == "passages" for note in each.result.notes)
    return paragraphs(desk.words(*NOTHING_FOUND), "\n".join(unread))


def _calculator(desk: Desk) -> str:
    return next((name for name, tool in desk.registry.tools.items() if tool.traits.only_restates), "")


def not_done(desk: Desk, result: ToolResult) -> str:
    cause = result.text.removeprefix("Error: ").removeprefix("Not run: ").removesuffix(" " + say("no-other-way"))
    return desk.words(f"That was not done: {cause}", f"没有完成：{cause}")


def _without_invented_currency(answer: str, evidence: str) -> str:
    """The answer without a currency that the model has added to a bare amount."""
    for sign, names in _CURRENCIES:
        if not re.search(f"{sign}|{names}", evidence, re.IGNORECASE):
            answer = re.sub(rf"{sign}(?=\d)|(?<=\d) ?(?:{names})(?![A-Za-z])", "", answer)
    return answer
