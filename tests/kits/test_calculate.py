from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longrein import ToolError
from longrein.guards.receipts.arithmetic import evaluate


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("0.1+0.2", "0.3"),
        ("48213 * 977 = ?", "47104101"),
        ("（３＋５）×２÷４", "4"),
        ("7.3 − 18.4", "-11.1"),
        ("1/3*3", "1"),
        ("2/3", "0.666666666666667"),
        ("2^10 + 2²", "1028"),
        ("-2**2", "-4"),
        ("2**64", "18446744073709551616"),
        ("12345678901234567.89 + 0.02", "12345678901234567.91"),
        ("$1,288 * 85% - 60", "1034.8"),
        ("10 % 3", "1"),
        ("10%3 + 7//2", "4"),
        ("3 x 4x2", "24"),
        ("2(3+4)", "14"),
        ("1.5万/3", "5000"),
        ("1亿2000万 + 1万5千", "120015000"),
        ("2¾ + ½", "3.25"),
        ("floor(log(1000, 10))", "3"),
        ("007 + 0.05", "7.05"),
        ("sqrt(2)**2 + √9", "5"),
        ("math.sin(pi) + cos(0) + log10(1000) + ln(e)", "5"),
        ("round(2.675, 2) + round(0.5)", "3.68"),
        ("max(1,234) + min([5, 6]) + sum(1, 2) + mean([1, 2]) + abs(-1)", "244.5"),
        ("5! + comb(5, 2)", "130"),
        ("1000 * (1 + 0.05/365)**(365*30)", "4481.22868852452"),
        ("+".join(["1"] * 900), "900"),
    ],
)
def test_values(expression, result):
    assert str(evaluate(expression)) == result


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        *(
            (huge, "too large")
            for huge in ("9**9**9", "((9**99)**99)**99", "pow(9, pow(9, 9))", "factorial(10**9)", "1e999999999")
        ),
        *(
            (huge, "too large")
            for huge in ("round(1, 10**9)", "comb(10**9, 10**8)", "exp(1e5)", "10**999*10**999", "9" * 1100)
        ),
        ("1/0", "zero"),
        ("1万5", "more than one way"),
        ("sqrt(-1)", "no real"),
        ("(-8)**0.5", "no real"),
        ("tan(pi/2)", "undefined"),
        ("1+" * 3000, "longer than"),
        ("1,5 + 2", "point for decimals"),
        ("sum(1,000, 2)", "thousands commas"),
        ("open('x')", "no function open"),
        *(
            (code, "not arithmetic")
            for code in ("", "().__class__", "__import__('os').sep", "'a'*9", "1<<99", "True", "a+1", "1j")
        ),
    ],
)
def test_refusals(expression, cause):
    with pytest.raises(ToolError, match=cause):
        evaluate(expression)


@given(
    st.lists(st.sampled_from([*"0199.+-*/^%(),!e√² []\0#", "**", "sqrt(", "round(", "log(", "1e", "gcd("]), max_size=14)
)
def test_any_input_gives_a_number_or_a_plain_refusal(parts):
    with suppress(ToolError):
        assert len(str(evaluate("".join(parts)))) < 1100


def test_a_guess_after_an_equals_sign_is_ignored():
    assert evaluate("4375 - 2968 = 1,507") == 1407
