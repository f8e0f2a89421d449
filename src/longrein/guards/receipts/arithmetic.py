"""Arithmetic on exact fractions. The expression is parsed and walked, never executed."""

import ast
import math
import operator
import re
import unicodedata
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from itertools import pairwise
from typing import Any

from longrein.core.errors import ToolError

MAX_CHARS = 4000
MAX_DIGITS = 1000
_MAX_BITS = int(MAX_DIGITS * math.log2(10))
_EXACT_DIGITS = 50
_ROUNDED_DIGITS = 15

Number = Fraction | float  # a float only once an irrational step has made the value inexact

_SIGNS = str.maketrans(
    {"×": "*", "·": "*", "∗": "*", "÷": "/", "⁄": "/", "−": "-", "–": "-", "—": "-", "、": ",", "。": "."}
    | {"^": "**", "π": "pi", "【": "(", "】": ")", "{": "(", "}": ")", "$": "", "¥": "", "€": "", "£": ""}
)
_SUPERSCRIPTS = re.compile("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_NUMBER = r"\d+(?:\.\d+)?"
_CHINESE_UNITS = {"万亿": 10**12, "千万": 10**7, "百万": 10**6, "亿": 10**8, "万": 10**4, "千": 10**3}
_WITH_UNIT = rf"({_NUMBER}) ?({'|'.join(_CHINESE_UNITS)})"


def evaluate(expression: str) -> int | Decimal:
    if len(expression) > MAX_CHARS:
        raise ToolError(f"The expression is longer than {MAX_CHARS} characters. Work it out in parts.")
    source = _normalised(expression)
    try:
        return _presented(_number(_Walker(source).value(ast.parse(source, mode="eval").body)))
    except SyntaxError:
        raise ToolError(_not_arithmetic(expression)) from None
    except ZeroDivisionError:
        raise ToolError("Division by zero.") from None
    except OverflowError:
        raise ToolError(
            f"The number is too large: the limit is {MAX_DIGITS} digits, or 300 if it is not whole."
        ) from None
    except (RecursionError, MemoryError):
        raise ToolError("The expression is nested too deeply. Work it out in parts.") from None
    except (ValueError, TypeError) as error:
        raise ToolError(f"Cannot calculate that: {error}.") from None


def _not_arithmetic(text: str) -> str:
    return f"{text[:80]!r} is not arithmetic. Use only numbers, + - * / ** % ( ) and functions such as sqrt or round."


def _normalised(expression: str) -> str:
    text = _SUPERSCRIPTS.sub(lambda power: f"**({power[0]})", expression)
    text = re.sub(r"(\d*) ?([¼-¾⅐-⅞])", lambda mixed: f"({mixed[1] or 0}+{mixed[2]})", text)
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_SIGNS).split()).strip("=? ")
    text = re.sub(r"(?<=[\d)]) ?= ?-?[\d.,]+$", "", text)  # a model's own guess at the result
    text = _without_thousands_commas(re.sub(r"\b(math|np|numpy)\.", "", text))
    text = re.sub(r"(?<=[\d)]) ?[xX] (?=[\d(])|(?<=[\d)])(?<!\b0)[xX](?=[\d(])", "*", text)
    text = re.sub(rf"(?:{_WITH_UNIT})+({_NUMBER})?", _chinese_amount, text)
    text = re.sub(rf"({_NUMBER})%(?! ?[\w(.])|({_NUMBER}) %(?= ?[*/)]|$)", r"(\1\2/100)", text)
    text = re.sub(rf"√ ?({_NUMBER})", r"sqrt(\1)", text).replace("√", "sqrt")
    text = re.sub(r"(?<![\d.])(\d+)!(?![=!])", r"factorial(\1)", text)
    text = re.sub(r"(?<![\w.])0+(?=\d)", "", text)
    return re.sub(rf"((?<![\w.]){_NUMBER}|\)) ?(?=\(|pi\b)", r"\1*", text)


def _chinese_amount(amount: re.Match[str]) -> str:
    """Write an amount such as 1亿2000万 as a sum. Refuses 1万5, which may mean 15,000 or 10,005."""
    parts = [(number, _CHINESE_UNITS[unit]) for number, unit in re.findall(_WITH_UNIT, amount[0])]
    if amount[3] or any(later >= earlier for (_, earlier), (_, later) in pairwise(parts)):
        raise ToolError(f"{amount[0]} can be read in more than one way. Write it in digits alone.")
    return f"({'+'.join(f'{number}*{unit}' for number, unit in parts)})"


def _without_thousands_commas(text: str) -> str:
    """Drop thousands commas, except in a function's brackets or a list, where max(1,234) means two numbers."""
    in_list, pieces = [False], []
    for piece in re.findall(r"[A-Za-z]\w* ?\(|[()\[\]]|(?<![\d.])\d{1,3}(?:,\d{3})+(?!\d)|.", text):
        if piece[-1] in "([":
            in_list.append(piece != "(" or in_list[-1])
        elif piece in ")]" and len(in_list) > 1:
            in_list.pop()
        elif len(piece) > 1 and in_list[-1] and re.search(r",0\d\d", piece):
            raise ToolError(f"{piece} could be one number or several. Write numbers without thousands commas.")
        pieces.append(piece if in_list[-1] or piece == "," else piece.replace(",", ""))
    return "".join(pieces)


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction) and exponent.denominator == 1:
        bits = max(base.numerator.bit_length(), base.denominator.bit_length()) - 1
        if bits * abs(exponent) <= 2 * _MAX_BITS:
            return base ** int(exponent)
        context = Context(prec=_EXACT_DIGITS, traps=[])  # rounding the base to a float first would cost digits
        return float(context.power(context.divide(base.numerator, base.denominator), int(exponent)))
    if float(base) < 0 and exponent != int(exponent):
        raise ValueError("a negative number has no real root of that kind")
    return math.pow(base, exponent)


def _rounded(value: Number, digits: Number = Fraction(0)) -> Number:
    """Round halves away from zero, as on paper and in spreadsheets."""
    scale = Fraction(10) ** _whole(digits)
    exact = _settled(value)
    return math.floor(abs(exact) * scale + Fraction(1, 2)) / scale * (-1 if exact < 0 else 1)


def _settled(value: Number) -> Fraction:
    """The value as a fraction, without a float's last-digit error, which would make floor(log(1000, 10)) 2."""
    return Fraction(_presented(value)) if isinstance(value, float) else value


def _whole(value: Number, most: int = MAX_DIGITS) -> int:
    if value != int(value):
        raise ValueError(f"{_presented(value)} is not a whole number")
    if abs(int(value)) > most:
        raise OverflowError
    return int(value)


def _square_root(value: Number) -> Number:
    if value < 0:
        raise ValueError("a negative number has no real square root")
    if isinstance(value, Fraction):
        root = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
        if root * root == value:
            return root
    return math.sqrt(value)


def _median(*values: Number) -> Number:
    ordered = sorted(values)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def _mean(*values: Number) -> Number:
    return sum(values, Fraction(0)) / len(values)


def _on_whole_numbers(function: Callable[..., int], most: int) -> Callable[..., int]:
    return lambda *values: function(*(_whole(value, most) for value in values))


def _circular(function: Callable[[Number], float]) -> Callable[[Number], float]:
    def exact_at_quarter_turns(angle: Number) -> float:
        value = function(angle)
        if abs(value) > 1e15:
            raise ValueError("the tangent is undefined there")
        return 0.0 if abs(value) < 1e-15 * abs(float(angle)) < 1e-9 else value

    return exact_at_quarter_turns


_PLAIN = "asin acos atan atan2 sinh cosh tanh exp log log2 log10 radians degrees hypot cbrt"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in _PLAIN.split()},
    **{name: _circular(getattr(math, name)) for name in ("sin", "cos", "tan")},
    **{name: _on_whole_numbers(getattr(math, name), 10_000) for name in ("factorial", "comb", "perm")},
    **{name: _on_whole_numbers(getattr(math, name), 10**100) for name in ("gcd", "lcm")},
    **dict.fromkeys(("mean", "avg", "average"), _mean),
    "sum": lambda *values: sum(values),
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
    "len": lambda *values: len(values),
    "median": _median,
    "abs": abs,
    "floor": lambda value: math.floor(_settled(value)),
    "ceil": lambda value: math.ceil(_settled(value)),
    **dict.fromkeys(("int", "trunc"), lambda value: math.trunc(_settled(value))),
    "ln": math.log,
    "pow": _power,
    "round": _rounded,
    "sqrt": _square_root,
}
_CONSTANTS = {"pi": math.pi, "e": math.e, "tau": math.tau}
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


class _Walker:
    def __init__(self, source: str) -> None:
        self._source = source.encode()

    def value(self, node: ast.expr) -> Number:
        # A long sum is a tree as deep as it is long, so its left edge is walked without recursion.
        steps = []
        while isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
            steps.append(node)
            node = node.left
        result = self._operand(node)
        for step in reversed(steps):
            result = _number(_OPERATORS[type(step.op)](result, self.value(step.right)))
        return result

    def _operand(self, node: ast.expr) -> Number:
        written = self._source[node.col_offset : node.end_col_offset].decode()
        match node:
            case ast.Constant(value=value) if type(value) is int:
                return _number(value)
            case ast.Constant(value=float()):
                if abs(int(written.lower().partition("e")[2] or 0)) > MAX_DIGITS:
                    raise OverflowError
                return _number(Fraction(written))
            case ast.Name(id=name) if name.lower() in _CONSTANTS:
                return _CONSTANTS[name.lower()]
            case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
                return _number(_OPERATORS[type(sign)](self.value(operand)))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                if name.lower() not in _FUNCTIONS:
                    raise ToolError(f"There is no function {name}. Use: {', '.join(sorted(_FUNCTIONS))}.")
                items = [item for arg in arguments for item in getattr(arg, "elts", [arg])]
                if not items:
                    raise ValueError(f"{name} needs a number")
                return _number(_FUNCTIONS[name.lower()](*map(self.value, items)))
            case ast.Tuple():
                raise ToolError("Give one expression in each call, with a point for decimals.")
        raise ToolError(_not_arithmetic(written))


def _number(value: int | Number) -> Number:
    if isinstance(value, float):
        if not math.isfinite(value):
            raise OverflowError
        return value
    exact = Fraction(value)
    if max(exact.numerator.bit_length(), exact.denominator.bit_length()) <= _MAX_BITS:
        return exact
    return float(exact)  # a long fraction, such as 30 years of interest; overflows if the value itself is huge


def _presented(value: Number) -> int | Decimal:
    exact = Fraction(value)
    if isinstance(value, Fraction) and exact.denominator == 1:
        return exact.numerator
    digits = _ROUNDED_DIGITS
    if isinstance(value, Fraction):
        terminates = 10**_EXACT_DIGITS % exact.denominator == 0
        digits = len(str(abs(int(exact)))) + _EXACT_DIGITS if terminates else max(digits, len(str(int(exact))) + 4)
    context = Context(prec=digits)
    decimal = context.divide(exact.numerator, exact.denominator).normalize(context)
    return int(decimal) if decimal == int(decimal) and abs(decimal) < 10**digits else decimal
