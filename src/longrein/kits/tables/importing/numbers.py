"""Numbers with thousands marks, decimal commas, currencies, percent signs, 万 and accountants' brackets."""

import re
from collections.abc import Callable

from longrein.core.words import say
from longrein.formats.sheets.grid import Marks
from longrein.kits.tables.importing.dates import YEAR_DOT_MONTH
from longrein.kits.tables.importing.formats import Format, all_match
from longrein.kits.tables.tables import literal

_CURRENCY = r"(?:US|HK|NT|R|A|C)?\$|[¥€£₹₩₽]|元|円|\b(?:USD|EUR|CNY|RMB|GBP|JPY|CHF|HKD)\b"
SHIFTS = {"%": -2, "万": 4, "亿": 8}
_EITHER_WAY = r"(?:0|[1-9]\d*|[1-9]\d{0,2}[.,]\d{3})"
_MOST_WHOLE_DIGITS = 15  # longer ones are ids, which a spreadsheet or a JSON reader would round
_MOST_EXACT_PLACES = 9
_NAMES_A_PERIOD = re.compile("月份?$|年月|期间|期$|时间|month$|period|date", re.IGNORECASE)
_NAMES_A_CLAUSE = re.compile(r"号|码|条|章|节|\b(no|id|code|item|section|clause|wbs)\b", re.IGNORECASE)
_NAMES_A_CODE = re.compile(
    r"(phone|mobile|tel|fax|zip|post(al)?|电话|手机|邮编|身份证)[ _.-]?(no\.?|number|code|号码?)?$|version$|版本号?$",
    re.I,
)


def dotted_code_format(name: str, values: list[str]) -> Format | None:
    """Months such as 2025.10, and the numbers of clauses, in which .10 is not .1. They stay text."""
    if not all_match(r"\d{1,4}(?:\.\d\d?)?", values):
        return None
    written = set(values)
    tenths = [value for value in values if value.endswith(".10") and value[:-1] in written]
    if all_match(YEAR_DOT_MONTH, values) and (tenths or len(values) > 1 or _NAMES_A_PERIOD.search(name)):
        lost = [each for each in values if each.endswith(".1") and f"{each}1" in written and f"{each}0" not in written]
        doubt = f", and {lost[0]} may be October, whose zero a spreadsheet drops" if lost else ""
        return Format("VARCHAR", note=say("column.year-month") + doubt)
    if any(_NAMES_A_CLAUSE.search(name) or f"{value[:-2]}9" in written for value in tenths):
        return Format("VARCHAR", note=f"left as text, since {tenths[0]} is not {tenths[0][:-1]}")
    return None


def number_format(name: str, values: list[str], marks: Marks) -> Format | None:
    currencies = {found for value in values for found in re.findall(_CURRENCY, value, re.ASCII)}
    is_a_code = _NAMES_A_CODE.search(name) and all(len(value) >= 5 or "." in value for value in values)
    if is_a_code or len({"¥" if each in ("元", "CNY", "RMB") else each for each in currencies}) > 1:
        return None
    units = [unit for unit in SHIFTS if any(unit in value for value in values)]
    dressed = _dressing(currencies, units)
    fitting = [point for point in ".," if all_match(dressed(_digits(point, r"\d+")), values)]
    if not fitting:
        return _scientific(values)
    point = "," if fitting == [","] or (marks == "comma" and "," in fitting) else "."
    parts = [re.sub(rf"[^\d{point}]", "", value).partition(point) for value in values]
    whole, places = max(len(each[0]) for each in parts), max(len(each[2]) for each in parts)
    if whole + places > 28 or (whole > _MOST_WHOLE_DIGITS and not places):
        return None

    pattern = _digits(point, rf"\d{{1,{places}}}" if places else "", whole=_MOST_WHOLE_DIGITS if whole < 16 else 28)
    notes = [say("column.amounts-in", min(currencies))] if currencies else []
    notes += [f"12{unit} is read as {12 * 10 ** SHIFTS[unit]:,}" for unit in units]
    if len(fitting) == 2 and (doubtful := next((each for each in values if re.search("[.,]", each)), "")):
        pattern = _EITHER_WAY
        if marks in ("comma", "unknown") or "," in doubtful:
            notes.append(say("ambiguous-decimal-mark", doubtful, point))
    elif point == "," and places:
        notes.append(say("column.decimal-commas"))
    is_plain = all_match(r"-?\d*\.?\d+", values) and (point == "." or not any("." in value for value in values))
    if is_plain:  # the quick way, as long as no value needs the other
        pattern = _plain(places, whole)
    is_float = places > _MOST_EXACT_PLACES and all(len((a + c).strip("0")) <= 17 for a, _, c in parts)
    kind = "DOUBLE" if is_float else _exact_type(places + (2 if "%" in units else 0), whole, bool(units))
    if is_plain:
        return Format(kind, pattern, f"CAST({{}} AS {kind})", "; ".join(notes))
    return Format(
        kind, dressed(pattern), _conversion(point, units, kind), "; ".join(notes), min(currencies, default="")
    )


def is_number(value: str) -> bool:
    return bool(re.fullmatch(r"[-+(]* ?\d[\d.,' ]*[%万亿]? ?[-)]?", re.sub(_CURRENCY, "", value).strip()))


def _plain(places: int, whole: int) -> str:
    digits = rf"(?:0|[1-9]\d{{0,{(_MOST_WHOLE_DIGITS if whole < 16 else 28) - 1}}})"
    return rf"-?(?:{digits}|{digits}?\.\d{{1,{places}}})" if places else f"-?{digits}"


def _digits(point: str, fraction: str, whole: int = 28) -> str:
    """The pattern of a number's digits, with no leading zero, which would make it a code."""
    mark = "[, ']" if point == "." else "[. ']"
    grouped = rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}}){{1,{whole // 3 - 1}}}|[1-9]\d?(?:{mark}\d\d){{1,4}}{mark}\d{{3}}"
    integer = rf"(?:0|[1-9]\d{{0,{whole - 1}}}|{grouped})"
    return rf"(?:{integer}|{integer}?[{point}]{fraction})" if fraction else integer


def _dressing(currencies: set[str], units: list[str]) -> Callable[[str], str]:
    """Makes the pattern of a whole cell from that of its digits."""
    money = f"(?:{'|'.join(each.replace('$', '[$]') for each in sorted(currencies))})?" if currencies else ""
    unit = f"[{''.join(units)}]?" if units else ""
    after = f" ?{unit} ?{money}"
    return lambda digits: rf"[-+]? ?{money} ?-?{digits}{after}-?|{money} ?\({money} ?{digits}{after}\)"


def _exact_type(places: int, whole: int, is_scaled: bool) -> str:
    if not (places or is_scaled):
        return "BIGINT"
    return f"DECIMAL({18 if places <= 3 and whole <= 12 and not is_scaled else 38}, {places})"


def _conversion(point: str, units: list[str], kind: str) -> str:
    digits = f"replace(regexp_replace({{}}, '[^0-9{point}]', '', 'g'), ',', '.')"
    exponents = " ".join(f"WHEN contains({{}}, {literal(unit)}) THEN 'e{SHIFTS[unit]}'" for unit in units)
    exponent = f" || CASE {exponents} ELSE '' END" if units else ""
    return f"CAST(CASE WHEN regexp_matches({{}}, '[-(]') THEN '-' ELSE '' END || {digits}{exponent} AS {kind})"


def _scientific(values: list[str]) -> Format | None:
    """The format of numbers such as 1.2E+3, if these are. A code such as 12E3 has no sign in its exponent, or point."""
    pattern = r"[-+]?(?:(?:0|[1-9]\d{0,14})(?:[.]\d{1,20})?|\d(?:[.,]\d{1,16})?[eE][-+]\d\d?|\d[.]\d{1,16}[eE]\d\d?)"
    if not all_match(pattern, values):
        return None
    cut = next((value for value in values if re.search(r"E\+(1[1-9]|2\d)$", value)), "")
    note = f"if {cut} was an id, a spreadsheet has already rounded it" if cut else ""
    return Format("DOUBLE", pattern, "CAST(replace({}, ',', '.') AS DOUBLE)", note)
