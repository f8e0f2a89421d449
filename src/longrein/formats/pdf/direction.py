"""Puts Hebrew and Arabic, which a page holds from left to right, in the order in which they are read."""

import re
import unicodedata

_LETTER = "[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_RIGHT_TO_LEFT = re.compile(rf"{_LETTER}(?:(?:[^A-Za-z]*){_LETTER})?")
_OWN = rf"(?:(?!{_LETTER})[^\W_])"  # a letter or a digit that runs from left to right in any line
_LEFT_TO_RIGHT = re.compile(rf"%?{_OWN}(?:[-.,:/@_+'٫٬]{{0,3}}{_OWN}|(?<=[A-Za-z]) {_OWN}| (?=[A-Za-z]))*%?")
_SHAPED = re.compile("[\ufb1d-\ufdff\ufe70-\ufefc]+")
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")


def in_reading_order(line: str) -> str:
    if line.isascii() or not (count := len(re.findall(_LETTER, line))):
        return line
    if 2 * count >= sum(map(str.isalpha, line)):
        line = _turned(line)
    else:
        line = _RIGHT_TO_LEFT.sub(lambda run: _turned(run[0]), line)
    return _SHAPED.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), line)


def _turned(text: str) -> str:
    return _LEFT_TO_RIGHT.sub(lambda run: run[0][::-1], text)[::-1].translate(_MIRRORED)
