"""Numbers in the formats of lists, which go by Word's names for them; and back from Chinese."""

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


def number_of(text: str) -> int:
    """The value of digits, or of a Chinese numeral under ten thousand."""
    if text.isdecimal():
        return int(text)
    total = digits = 0
    for character in text.replace("〇", "零"):
        if character in "十百千":
            total += (digits or 1) * 10 ** ("十百千".index(character) + 1)
            digits = 0
        else:
            digits = digits * 10 + DIGITS.index(character)
    return total + digits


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
