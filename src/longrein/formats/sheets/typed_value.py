"""What a spreadsheet makes of text that is typed into it."""

import re
from contextlib import suppress
from datetime import datetime

_NUMBER = re.compile(
    r"(?P<sign>-?)(?P<money>[$¥￥€£]?)(?P<whole>0|[1-9]\d{0,14}|[1-9]\d{0,2}(,\d{3}){1,4})(?P<part>\.\d{1,14})?"
    r"(?:(?P<rate>%)|(?P<unit> ?[元€]))?",
    re.ASCII,
)
_TIME = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", re.ASCII)
_DAYS = {"%Y-%m-%d": "yyyy-mm-dd", "%Y/%m/%d": "yyyy/m/d", "%Y年%m月%d日": 'yyyy"年"m"月"d"日"'}
_TIMES = {"": "", " %H:%M": " hh:mm", " %H:%M:%S": " hh:mm:ss", "T%H:%M:%S": " hh:mm:ss"}
_MOST_DIGITS = 15  # a spreadsheet rounds a longer number


def typed_value(text: str) -> tuple[str | float | datetime, str]:
    """The value, and the number format that shows it as it was written."""
    if text.startswith("(") and text.endswith(")") and re.search("[.,]", text):  # an accountant's minus, and no (1)
        value, code = typed_value(text[1:-1])
        return (-value, f"{code};({code})") if isinstance(value, float) else (text, "General")
    if (number := _NUMBER.fullmatch(text)) and len(re.sub(r"\D", "", text).strip("0")) <= _MOST_DIGITS:
        digits = number["sign"] + number["whole"].replace(",", "") + (number["part"] or "")
        code = ("#,##0" if "," in text else "0") + re.sub(r"\d", "0", number["part"] or "") + (number["rate"] or "")
        code = f'"{number["money"]}"{code}"{number["unit"] or ""}"'.replace('""', "")
        return float(f"{digits}e-2" if number["rate"] else digits), code
    if time := _TIME.fullmatch(text):
        seconds = 3600 * int(time[1]) + 60 * int(time[2]) + int(time[3] or 0)
        return seconds / 86400, "h" * len(time[1]) + (":mm:ss" if time[3] else ":mm")
    for day, day_code in _DAYS.items() if re.match(r"(19|2\d)\d\d\D", text) else ():
        for clock, clock_code in _TIMES.items():
            with suppress(ValueError):
                return datetime.strptime(text, day + clock), day_code + clock_code
    return text, "General"
