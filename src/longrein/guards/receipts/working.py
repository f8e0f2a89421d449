"""Sums that an answer writes out, such as `347 × 86 = 29,842`, which can be checked without a tool call."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from longrein.core.errors import ToolError
from longrein.guards.receipts.arithmetic import evaluate
from longrein.guards.receipts.numbers import Written, numbers_in
from longrein.host.patterns import lazy_pattern

_LATEX = {r"\times": "*", r"\cdot": "*", r"\div": "/", r"\approx": "=", "≈": "=", r"\left": "", r"\right": ""}
_NOISE = lazy_pattern(
    r"\\text\{[^}]*\}|\\?[$¥€£]|°[CF]?|\*\*(?!\d)|(?<![\d)])\*\*|(?<=\d) ?(?!x\b)[^\W\d]+(?: [A-Za-z]{2,})*"
)
_EQUATION = lazy_pattern(
    r"(?<![\d.,])([-(\d][-+*/×÷x^%().,\d ]{2,300}?) *= *"
    r"(?=\(?-? *(\d[\d,]*+(?:\.\d++)?+%?+)(?!\)? *[-+*/×÷x^] *[(\d]))"  # a lone number, not the next stage of the sum
)
_WHERE_WORDS_WERE = lazy_pattern(r"(?<=[\d.,]) +(?=[\d(])")  # as in "18 trips are 18 * 2647"


class Sum(NamedTuple):
    expression: str
    operands: list[Written]
    written: Written  # the result, as the answer gives it
    true: Decimal

    @property
    def is_right(self) -> bool:
        return self.written.could_be(self.true)


def worked_sums(answer: str) -> Iterator[Sum]:
    for latex, plain in _LATEX.items():
        answer = answer.replace(latex, plain)
    answer = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))", answer)
    for equation in _EQUATION.finditer(_NOISE.sub(" ", answer)):
        expression = _WHERE_WORDS_WERE.split(equation[1])[-1].removeprefix("- ")
        while expression.count("(") > expression.count(")") and expression.startswith("("):
            expression = expression[1:]
        operands = list(numbers_in(expression))
        if len(operands) > 1:
            with suppress(ToolError, StopIteration):
                true = abs(Decimal(evaluate(expression)))
                yield Sum(" ".join(expression.split()), operands, next(numbers_in(equation[2])), true)


def sums_to_redo(answer: str) -> list[str]:
    """The sums that came out wrong and those that build on them, with the true figures carried forward."""
    mended: dict[Decimal, Decimal] = {}
    redone = []
    for each in worked_sums(answer):
        expression = each.expression
        for number in reversed(list(numbers_in(expression))):
            if number.value in mended:
                end = number.start + len(number.text)
                expression = f"{expression[: number.start]}{mended[number.value]:f}{expression[end:]}"
        if expression != each.expression or not each.is_right:
            with suppress(ToolError):
                mended[each.written.value] = abs(Decimal(evaluate(expression)))
                redone.append(expression)
    return list(dict.fromkeys(redone))
