"""Amounts and dates in running text."""

import random
from datetime import date, timedelta
from decimal import Decimal

import pytest

from longrein.formats.amounts import amounts_in, decimal_mark
from longrein.formats.dates import dates_in, order_told, settled
from longrein.formats.numerals import numeral, value_of

AMOUNTS = {
    "人民币壹万贰仟元整": "12000 CNY",
    "壹萬貳仟圓整": "12000 CNY",
    "叁佰零伍元陆角整": "305.6 CNY",
    "壹佰元零伍分": "100.05 CNY",
    "壹拾万零柒佰元零伍角": "100700.5 CNY",
    "壹仟贰佰叁拾肆元伍角陆分": "1234.56 CNY",
    "拾万元": "100000 CNY",
    "伍角": "0.5",
    "一万二": "12000",
    "两千五": "2500",
    "一百零五": "105",
    "三点五万": "35000",
    "一亿零三万": "100030000",
    "1.2万": "12000",
    "1.2 万元": "12000 CNY",
    "3万5千": "35000",
    "1亿2000万美元": "120000000 USD",
    "1,200万": "12000 or 12000000",
    "5千克": "5",
    "￥１２，０００．５０": "12000.50 ¥",
    "1.234,50 €": "1234.50 EUR",
    "1,234.50": "1234.50",
    "1 234,50": "1234.50",
    "CHF 1'234.50": "1234.50 CHF",
    "12,34,567.00": "1234567.00",
    "1.234.567": "1234567",
    "0,125": "0.125",
    "1,5 Mio": "1500000",
    "1.234": "1.234 or 1234",
    "$1.5 million": "1500000 $",
    "US$3k": "3000 USD",
    "RM30.00": "30.00 MYR",
    "$.50": "0.50 $",
    "twenty-four": "24",
    "Twelve Thousand Five Hundred Dollars": "12500 $",
    "one hundred and five": "105",
    "-$5.00": "-5.00 $",
    "$-5.00": "-5.00 $",
    "退款−500元": "-500 CNY",
    "Loss (1,200.50)": "-1200.50",
    "| ($80.00) |": "-80.00 $",
    "a fee ($80.00) is due": "80.00 $",
    "Credit ($80.00)": "-80.00 $",
    "$(80.00)": "-80.00 $",
    "(80.00 USD)": "-80.00 USD",
    "The deposit (1,500.00) is due": "1500.00",
    "合计（1200.00）": "1200.00",
    "–80.00": "-80.00",
    "Rabatt - 80,00 €": "80.00 EUR",
    "1.500,- €": "1500 EUR",
    "1.23450E+03": "1234.5",
    "£5m": "5000000 GBP",
    "5m of cable": "5",
    "$2.5B": "2500000000 $",
    "$3MM": "3000000 $",
    "USD 1.5 M": "1500000 USD",
    "$1.5\nmillion": "1500000 $",
    "1,5 Millionen Euro": "1500000 EUR",
    "2,5 Mrd. Euro": "2500000000 EUR",
    "250 TEUR": "250000 EUR",
    "【120】万元": "1200000 CNY",
    "120（万元）": "1200000 CNY",
    "Two Hundred Dollars and Fifty Cents": "200.5",
    "Two Hundred and 50/100": "200.5",
    "years (3)": "3",
    "11.80-": "-11.80",
    "Fee - 500": "500",
    "INV-500": "500",
    "100,- €": "100 EUR",
}


@pytest.mark.parametrize(("written", "meant"), AMOUNTS.items())
def test_an_amount_reads_as_it_was_meant(written, meant):
    [amount] = amounts_in(written, spaced=True)
    values = " or ".join(map(str, sorted(set(amount.readings.values()))))
    assert f"{values} {amount.currency}".strip() == meant


def test_brackets_that_repeat_an_amount_are_no_minus():
    for written in ("ten thousand dollars ($10,000.00)", "ten thousand (10,000.00)", "壹万元整（¥10,000.00）"):
        assert [amount.readings["."] for amount in amounts_in(written)] == [10_000, 10_000]


def test_shares_ranges_and_parts_of_numbers():
    assert [each.out_of for each in amounts_in("2%, 2 Prozent, 百分之二, 5‰, 千分之三, 万分之五")] == [
        *[100] * 3,
        1000,
        1000,
        10_000,
    ]
    assert [each.readings["."] for each in amounts_in("$100-$200, 100元-200元, 100-200")] == [100, 200] * 3
    assert list(amounts_in("half a million, 1½%, one and a half, 三分之一, 一年半, two dozen, #DIV/0!")) == []


def test_every_chinese_numeral_reads_back():
    for form in ("chineseCounting", "chineseLegalSimplified", "ideographLegalTraditional"):
        assert all(value_of(numeral(number, form)) == number for number in range(1, 10_000, 7))


def test_any_grouping_of_any_amount_reads_back():
    rng = random.Random(1)
    for _ in range(500):
        value = Decimal(rng.randrange(10 ** rng.randint(1, 13))) / 100
        group, mark = rng.choice([",.", ".,", " ,", "'.", " ."])
        written = f"{value:,.2f}".translate({ord(","): group, ord("."): mark})
        assert [set(each.readings.values()) for each in amounts_in(f"Sum {written}.", spaced=True)] == [{value}]


@pytest.mark.parametrize(
    ("text", "mark"),
    [("19,90 und 1.200,00", ","), ("$19.90", "."), ("Ziffer 3.10 um 10.30 Uhr", ""), ("1,50 or 1.50 €", "")],
)
def test_a_text_tells_its_decimal_mark(text, mark):
    assert decimal_mark(text) == mark


@pytest.mark.parametrize(
    "written",
    [
        *(
            "二〇二六年三月九日",
            "二○二六年三月九日",
            "贰零贰陆年零叁月零玖日",
            "2026 年 3 月 9 号",
            "２０２６年０３月０９日",
        ),
        *("民國115年3月9日", "2026-03-09T10:00", "2026/3/9", "2026.03.09", "No 20260309", "09.03.2026", "9. März 2026"),
        *(
            "March 9, 2026",
            "Mar. 9th 2026",
            "9 March 2026",
            "this 9th day of March, 2026",
            "the ninth day of March 2026",
        ),
        *(
            "9-Mar-26",
            "9. 3. 2026",
            "9. Mrz. 2026",
            "in room 4 Mar 9, 2026",
            "09MAR2026",
            "9 de marzo de 2026",
            "| March | 9, | 2026 |",
            "March\n9, 2026",
        ),
    ],
)
def test_a_date_that_leaves_no_doubt(written):
    assert [set(each.readings.values()) for each in dates_in(f"Due {written}.")] == [{date(2026, 3, 9)}]


@pytest.mark.parametrize(
    "written",
    ["March 2026", "2026年3月", "31/02/2026", "03-4162-2318", "1.2.3", "192.168.1.10", "9 Marker 2026", "115年3月9日"],
)
def test_what_is_no_whole_date(written):
    assert dates_in(written) == []


@pytest.mark.parametrize(
    "written", ["25/03/2620:56", "20:5625/03/26", "25 Mar 202618:24", "2026-03-259:05:10", "No 7:25/03/2026"]
)
def test_a_time_that_runs_into_a_date_is_no_part_of_it(written):
    assert [set(each.readings.values()) for each in dates_in(written)] == [{date(2026, 3, 25)}]


def test_any_day_reads_back_in_any_form():
    rng = random.Random(2)
    for _ in range(300):
        day = date(1990, 1, 1) + timedelta(rng.randrange(20_000))
        form = rng.choice(["%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%B %d, %Y", "%d %b %Y", "%Y年%m月%d日", "%Y-%m-%d"])
        [found] = dates_in(f"On {day.strftime(form)}, it was")
        assert day in found.readings.values()


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("03/04/2026", None),
        ("04/04/2026", date(2026, 4, 4)),
        ("03/04/2026 and 25/04/2026", date(2026, 4, 3)),
        ("03/04/2026 and 04/25/2026", date(2026, 3, 4)),
        ("03/04/2026, 25/04/2026 and 04/25/2026", None),
        ("03/04/2026, that is 3 April 2026", date(2026, 4, 3)),
        ("03/04/2026, signed 2026-01-20", None),
        ("03/04/2026, sort code 20-11-45, version 13.1.24", None),
        ("03/04/2026-25/04/2026", date(2026, 4, 3)),
        ("26/03/09 开票", None),
        ("26/03/09", date(2009, 3, 26)),
    ],
)
def test_a_date_with_two_readings_is_settled_only_by_evidence(text, meant):
    dates = dates_in(text)
    assert settled(dates[0], dates) == meant


@pytest.mark.parametrize(
    ("description", "order"),
    [
        ("The day comes first", "dmy"),
        ("Written DD/MM/YYYY", "dmy"),
        ("签订日期，日在前", "dmy"),
        ("in US format", "mdy"),
        ("mm-dd-yy", "mdy"),
        ("The year is first", "ymd"),
        ("The day on which it ends, as YYYY-MM-DD", ""),
        ("The first day of the month", ""),
        ("The day first delivery is due", ""),
        ("合同到期的年月日", ""),
    ],
)
def test_a_description_may_give_the_order(description, order):
    assert order_told(description) == order
