"""Answers from facts that are in view. Code redoes the sums, and refuses a figure that comes from nowhere."""

import re
from collections.abc import Iterator
from decimal import Decimal

from longrein.assist.desk import Desk
from longrein.assist.prompts import FORMS, Form
from longrein.core.errors import ToolError
from longrein.core.messages import ToolCall, ToolResult
from longrein.core.tokens import clip
from longrein.core.words import say
from longrein.guards.receipts.arithmetic import evaluate
from longrein.guards.receipts.check import Evidence, number_receipts
from longrein.guards.receipts.equations import with_sums_redone
from longrein.guards.receipts.numbers import numbers_in, plain_text
from longrein.machine.text import paragraphs

NOT_FOUND = "NOT FOUND"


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
_EXPRESSION_SCHEMA = {"type": "string", "pattern": "^[0-9a-z+*/^%!(),. -]+$"}


def posed(desk: Desk, material: str) -> str:
    """The material and the question, with a reminder of the language."""
    rates = "；".join(dict.fromkeys(_glosses(desk.question[:1000]))) if "glosses" not in desk.without else ""
    question = clip(desk.question, desk.room // 2) + (f"（{rates}）" if rates else "")
    return paragraphs(
        clip(material, desk.room), desk.words(f"Question: {question}", f"问题：{question}\n请用中文回答。")
    )


def _glosses(request: str) -> Iterator[str]:
    """Spells out Chinese ways to give a rate, which small models read backwards or as whole numbers."""
    for found in _DISCOUNT.finditer(request):
        yield f"{found[0]}后的价格 = 折前价格 * {Decimal('0.' + found[1].translate(_DIGITS).replace('.', ''))}"
    for found in _TENTHS.finditer(request):
        yield f"{found[0]} = 0.{(found[1] + found[2]).translate(_DIGITS)}"


def read(desk: Desk, material: str, form: Form = FORMS["read"]) -> str | None:
    """The answer that the material gives, or None if it gives none."""
    answer = desk.ask(form, posed(desk, material))
    return None if not answer or NOT_FOUND in answer.upper() else checked(desk, answer, material)


def report(desk: Desk) -> str:
    """The answer from all that has been found. If the model's will not do, it is the results themselves."""
    material = "\n".join(desk.facts)
    return checked(desk, desk.ask(FORMS["report"], posed(desk, material)), material) or clip(desk.facts[-1], 400)


def checked(desk: Desk, answer: str, material: str) -> str | None:
    """The answer with its sums put right; or None if it has a figure that nothing backs and no sum gives."""
    if "send_back" in desk.without:
        return answer
    known = f"{material}\n{desk.question}\n{desk.run.conversation.prefix.instructions}"
    answer, evidence = sums_checked(desk, _without_invented_currency(answer, known)), [Evidence("material", known)]
    unbacked = {receipt.text for receipt in number_receipts(answer, evidence) if not receipt.source}
    if len(unbacked) != 1:  # one sum cannot account for several
        return None if unbacked else answer
    expression = expression_for(desk, material)
    if not all(receipt.source for receipt in number_receipts(expression, evidence)):
        return None
    worked = calculated(desk, expression)
    if worked and all(each.source for each in number_receipts(answer, [*evidence, Evidence("sum", worked)])):
        return answer
    return worked


def expression_for(desk: Desk, material: str) -> str:
    return str(desk.fill(FORMS["expression"], posed(desk, material), _EXPRESSION_SCHEMA) or "").strip()


def sums_checked(desk: Desk, answer: str) -> str:
    """Redoes the sums. The calculator is called too, so that the log shows where each figure is from."""
    mended, sums = with_sums_redone(plain_text(answer))
    if sums and (calculator := _calculator(desk)):
        desk.calls([ToolCall(calculator, {"expression": expression}) for expression in sums])
    return answer if mended == plain_text(answer) else mended.replace("、", "，")


def calculated(desk: Desk, expression: str) -> str | None:
    """The expression with its result, unless it is no sum."""
    try:
        value = evaluate(expression) if len(list(numbers_in(expression))) > 1 or "(" in expression else None
    except ToolError:
        return None
    if value is not None and (calculator := _calculator(desk)):
        desk.call(calculator, expression=expression)
    return None if value is None else f"{expression} = {value}"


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
