"""Numbers in the formats of lists, which go by Word's names for them; and back from Chinese."""

from decimal import Decimal

DIGITS = "零一二三四五六七八九"
ROMAN = {1000: "M", 900: "CM", 500: "D", 400: "CD", 100: "C", 90: "XC", 50: "L", 40: "XL"}
ROMAN |= {10: "X", 9: "IX", 5: "V", 4: "IV", 1: "I"}
CIRCLED = "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"
SERIES = {
    "decimalEnclosedCircle": CIRCLED,
    "decimalEnclosedCircleChinese": CIRCLED,
    "decimalEnclosedParen": "⑴⑵⑶⑷⑸⑹⑺⑻⑼⑽⑾⑿⒀⒁⒂⒃⒄⒅⒆⒇",
    "decimalEnclosedFullstop": "⒈⒉⒊⒋⒌⒍⒎⒏⒐⒑⒒⒓⒔⒕⒖⒗⒘⒙⒚⒛",
    "ideographEnclosedCircle": "㈠㈡㈢㈣㈤㈥㈦㈧㈨㈩",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "ideographZodiac": "子丑寅卯辰巳午未申酉戌亥",
    "chicago": "*†‡§",
}
DIGIT_BY_DIGIT = {
    "decimalFullWidth": "０１２３４５６７８９",
    "decimalFullWidth2": "０１２３４５６７８９",
    "ideographDigital": "〇一二三四五六七八九",
    "taiwaneseDigital": "○一二三四五六七八九",
}
COUNTING = {
    "chineseCounting": (DIGITS, "十百千"),
    "chineseCountingThousand": (DIGITS, "十百千"),
    "taiwaneseCounting": (DIGITS, "十百千"),
    "taiwaneseCountingThousand": (DIGITS, "十百千"),
    "japaneseCounting": (DIGITS, "十百千"),
    "chineseLegalSimplified": ("零壹贰叁肆伍陆柒捌玖", "拾佰仟"),
    "ideographLegalTraditional": ("零壹貳參肆伍陸柒捌玖", "拾佰仟"),
}
ORDINAL_ENDINGS = {1: "st", 2: "nd", 3: "rd"}
SCALES = {"万亿": 12, "千万": 7, "百万": 6, "亿": 8, "万": 4, "千": 3, "k": 3, "K": 3, "M": 6}
SCALES |= {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
CHINESE_DIGITS = "零一二三四五六七八九〇壹贰叁肆伍陆柒捌玖○貳參陸两兩叄"
CHINESE_UNITS = "十百千万亿拾佰仟萬億廿卅"
_PLAIN = str.maketrans(
    dict(zip(CHINESE_DIGITS, "0123456789" * 2 + "0236223", strict=True))
    | dict(zip("拾佰仟萬億点點", "十百千万亿..", strict=True))
    | {"廿": "2十", "卅": "3十"}
)
_UNITS = {"亿": 10**8, "万": 10**4, "千": 1000, "百": 100, "十": 10}


def numeral(number: int, form: str) -> str:
    """A number in a `numFmt`. In digits if the format is unknown or has no way to write it."""
    if form == "none":
        return ""
    if form == "decimalZero":
        return f"{number:02}"
    if not 0 < number < 10_000:
        return str(number)
    if number <= len(SERIES.get(form, "")):
        return SERIES[form][number - 1]
    if form in DIGIT_BY_DIGIT:
        return str(number).translate(str.maketrans("0123456789", DIGIT_BY_DIGIT[form]))
    if form in COUNTING:
        return _counted(number, *COUNTING[form])
    if form in ("upperLetter", "lowerLetter", "upperRoman", "lowerRoman"):
        rounds, letter = divmod(number - 1, 26)
        text = _roman(number) if form.endswith("Roman") else chr(ord("A") + letter) * (rounds + 1)
        return text.lower() if form.startswith("lower") else text
    if form == "ordinal":
        return f"{number}th" if 11 <= number % 100 <= 13 else f"{number}{ORDINAL_ENDINGS.get(number % 10, 'th')}"
    return str(number)


def value_of(text: str) -> Decimal:
    """The value of a Chinese numeral, in ordinary or in bankers' characters, or mixed with digits as 1.2万 is."""
    text = text.translate(_PLAIN)
    for unit, worth in _UNITS.items():
        high, found, low = text.rpartition(unit)
        if found:
            last = worth // 10 if len(low) == 1 and low.isdecimal() else 1  # 一万二 is 12,000
            return (value_of(high) if high.strip("0") else 1) * worth + value_of(low) * last
    return Decimal(text or 0)


def number_of(text: str) -> int:
    return int(value_of(text))


def _roman(number: int) -> str:
    text = ""
    for worth, letters in ROMAN.items():
        count, number = divmod(number, worth)
        text += letters * count
    return text


def _counted(number: int, digits: str, units: str) -> str:
    text = ""
    for digit, unit in zip(f"{number:04}", [*reversed(units), ""], strict=True):
        if digit != "0":
            text += digits[int(digit)] + unit
        elif text and not text.endswith("零"):
            text += "零"
    return text.rstrip("零").removeprefix("一") if 10 <= number < 20 else text.rstrip("零")
