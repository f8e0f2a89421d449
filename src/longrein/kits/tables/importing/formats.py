"""How one column is written. Python infers that from some of its values; SQL then checks and converts them all."""

import re

from msgspec import Struct

from longrein.kits.tables.tables import literal

SPACES = " \t\r\n\xa0\u2009\u202f\u3000\u200b\ufeff"
MISSING = (
    *("-", "--", "—", "–", "/", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "\\N", "无"),
    *("---", "－", "——", "..", "...", "…", "……", "?", "？", "*", "\\", "／", "N.A.", "n.a.", "nil", "none", "TBD"),
    *(":", "$-", "$ -", "¥-", "¥ -", "£-", "£ -", "€-", "€ -", "- €"),  # Eurostat's mark, and an accountant's nil
    *("暂无", "空", "缺", "不详", "未知", "待定", "不适用"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!"),
)
_WIDE, _NARROW = "０１２３４５６７８９．，％－＋（）／：￥−’\xa0\u2009\u202f", "0123456789.,%-+()/:¥-'   "
_NARROWED = str.maketrans(_WIDE, _NARROW)
_AS_TEXT = r"""^(?:="(.*)"|'(\d+)|`([^`]*))$"""  # three ways to stop a spreadsheet from reading digits as a number


class Format(Struct, frozen=True):
    type: str
    pattern: str = ""  # each value must match it. It is no wider than the evidence, so a surprise is noticed
    conversion: str = "{}"
    note: str = ""
    currency: str = ""


TEXT = Format("VARCHAR")


def unwrapped(value: str) -> str:
    return re.sub(_AS_TEXT, r"\1\2\3", value.strip(SPACES))


def narrowed(value: str) -> str:
    return re.sub("  +", " ", unwrapped(value).translate(_NARROWED))


def unwrapped_in_sql(cell: str) -> str:
    return f"regexp_replace(trim({cell}, {literal(SPACES)}), {literal(_AS_TEXT)}, '\\1\\2\\3')"


def narrowed_in_sql(cell: str) -> str:
    translated = f"translate({unwrapped_in_sql(cell)}, {literal(_WIDE)}, {literal(_NARROW)})"
    return f"regexp_replace({translated}, '  +', ' ', 'g')"


def all_match(pattern: str, values: list[str]) -> bool:
    return all(map(re.compile(pattern, re.ASCII).fullmatch, values))
