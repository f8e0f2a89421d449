"""Sums that an answer writes out, such as `347 × 86 = 29,842`, which can be checked without a tool call."""

import re
from collections.abc import Iterator
from decimal import Decimal

from longrein.core.errors import ToolError
from longrein.receipts.numbers import Written, numbers_in
from longrein.tools.builtin.arithmetic import evaluate

_LATEX = {r"\times": "*", r"\cdot": "*", r"\div": "/", r"\approx": "=", "≈": "=", r"\left": "", r"\right": ""}
_NOISE = re.compile(
    r"\\text\{[^}]*\}|\\?[$¥€£]|°[CF]?|\*\*(?!\d)|(?<![\d)])\*\*|(?<=\d) ?(?!x\b)[^\W\d]+(?: [A-Za-z]{2,})*"
)
_EQUATION = re.compile(r"(?<![\d.,])([-(\d][-+*/×÷x^%().,\d ]{2,300}?) *= *(?=\(?-?(\d[\d,]*(?:\.\d+)?%?))")


def worked_sums(answer: str) -> Iterator[tuple[list[Written], Written, Decimal]]:
    """For each: the numbers that it starts from, the result as written, and the true result."""
    for latex, plain in _LATEX.items():
        answer = answer.replace(latex, plain)
    answer = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))", answer)
    for equation in _EQUATION.finditer(_NOISE.sub(" ", answer)):
        expression = equation[1].removeprefix("- ")
        while expression.count("(") > expression.count(")") and expression.startswith("("):
            expression = expression[1:]
        operands = list(numbers_in(expression))
        if len(operands) > 1:
            try:
                yield operands, next(numbers_in(equation[2])), abs(Decimal(evaluate(expression)))
            except (ToolError, StopIteration):
                continue
