"""Sums with dates, times of day and durations."""

import pytest

from longrein import ToolError
from longrein.kits.basics import calculate


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("17:15 - 08:40", "8 h 35 min (8.5833 hours, 515 minutes)"),
        ("09:40 + 1.5 hours", "11:10"),
        ("11pm + 150 minutes", "01:30 (+1 day)"),
        ("3 * 45 分钟", "2 h 15 min (2.25 hours, 135 minutes)"),
        ("2024-03-01 - 2024-02-01", "29 days (696 hours)"),
        ("2024-01-31 + 1 month", "2024-02-29 (Thursday)"),
        ("2027年1月8日 + 3 个工作日", "2027-01-13 (Wednesday)"),
        ("2027-01-11 - 1 working day", "2027-01-08 (Friday)"),
        ("workday(2026-12-30, 2, 2027-01-01)", "2027-01-04 (Monday)"),
        ("workdays(2026-12-28, 2027-01-08, 2027-01-01)", "9 working days"),
        ("2024 - 3 - 1", 2020),
    ],
)
def test_times_and_dates_are_worked_out(expression, result):
    assert calculate(expression) == {"result": result}


@pytest.mark.parametrize(
    "expression",
    [
        "25:61 + 1 hour",
        "2027-01-04 + 2027-01-05",
        "2027-01-04 + 99999999 working days",
        "workdays(2027-02-01, 2027-01-01)",
    ],
)
def test_a_sum_that_makes_no_sense_is_refused(expression):
    with pytest.raises(ToolError):
        calculate(expression)
