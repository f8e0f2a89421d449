"""Sums that an answer writes out, such as `347 × 86 = 29,842`, which can be checked without a tool call."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from longrein.core.errors import ToolError
from longrein.guards.receipts.arithmetic import evaluate
from longrein.guards.receipts.numbers import Written, numbers_in
from longrein.machine.patterns import lazy_pattern

_MOST_SUMS = 10
_LATEX = {r"\times": "*", r"\cdot": "*", r"\div": "/", r"\approx": "=", "≈": "=", r"\left": "", r"\right": ""}
_NOISE = lazy_pattern(
    r"\\text\{[^}]*\}|\\?[$¥€£]|°[CF]?|\*\*(?!\d)|(?<![\d)])\*\*"
    r"|(?<=\d) ?(?!x\b)[^\W\d]+(?:/[^\W\d]+)?(?: [A-Za-z]{2,})*"  # a unit, or one such as km/h
)
_EQUATION = lazy_pattern(
    r"(?<![\d.])(?<!\d,)([-(\d][-+*/×÷x^%().,\d ]{2,300}?) *= *"
    r"(?=\(?-? *(\d[\d,]*+(?:\.\d++)?+%?+)(?!\)? *[-+*/×÷x^] *[(\d]))"  # a lone number, not the next stage of the sum
)
_WHERE_WORDS_WERE = lazy_pattern(r"(?<=[\d.,]) +(?=[\d(])| +, *")  # as in "18 trips are 18 * 2647"
_GOES_ON = lazy_pattern(r"[^\s*] *([+*/×÷^]| x) *$")  # as in "rent × 0.15 × 7", whose figures are not the whole sum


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
    for equation in _EQUATION.finditer(text := _NOISE.sub(" ", answer)):
        *earlier, expression = _WHERE_WORDS_WERE.split(equation[1])
        before = text[max(0, equation.start() - 40) : equation.start()].rpartition("\n")[2]
        if not earlier and (_GOES_ON.search(before) or (expression.startswith("- ") and before.strip(" :"))):
            continue
        expression = expression.removeprefix("- ")
        while expression.count("(") > expression.count(")") and expression.startswith("("):
            expression = expression[1:]
        operands = list(numbers_in(expression))
        if len(operands) > 1:
            with suppress(ToolError, StopIteration):
                true = abs(Decimal(evaluate(expression)))
                yield Sum(" ".join(expression.split()), operands, next(numbers_in(equation[2])), true)


def with_sums_redone(answer: str) -> tuple[str, list[str]]:
    """The answer with each wrong result put right wherever it recurs, and the sums that it writes out."""
    for _ in range(_MOST_SUMS):
        wrong = next((each for each in worked_sums(answer) if not each.is_right), None)
        if wrong is None:
            break
        true = wrong.true * 100 if wrong.written.text.endswith("%") and wrong.true < 1 else wrong.true
        places = max(2, -int(wrong.written.plain.as_tuple().exponent))
        figure = f"{round(true, places).normalize():f}" if true < 10**20 else f"{true:f}"
        written = re.escape(wrong.written.text.rstrip("%"))
        # From its own equals sign on, since the same figure may stand for something else before that.
        start = re.search(rf"[=≈][^\d=\n]{{0,6}}{written}(?!\d|\.\d)", answer)
        if start is None:
            break
        rest = re.sub(rf"(?<![\d.]){written}(?!\d|[.,]\d)", figure, answer[start.start() :])
        answer = answer[: start.start()] + rest
    return answer, list(dict.fromkeys(each.expression for each in worked_sums(answer)))[-_MOST_SUMS:]
