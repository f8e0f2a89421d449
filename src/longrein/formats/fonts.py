"""Chooses among the machine's fonts for those that a document names."""

import re
from functools import cache
from typing import Any, NamedTuple

_SERIF = re.compile("times|cambria|georgia|garamond|serif|antiqua|palatino|song|sun|kai|ming|宋|楷|明", re.IGNORECASE)
_FIXED_WIDTH = re.compile("consolas|courier|mono|menlo", re.IGNORECASE)
_IN_ENGLISH = {"宋体": "SimSun", "黑体": "SimHei", "仿宋": "FangSong", "楷体": "KaiTi", "微软雅黑": "Microsoft YaHei"}
_LATIN_SANS = ("Calibri", "Carlito", "Arial", "Liberation Sans", "Helvetica", "Noto Sans", "DejaVu Sans")
_LATIN_SERIF = ("Times New Roman", "Liberation Serif")
_CHINESE_SANS = (
    "Microsoft YaHei",
    "PingFang SC",
    "Noto Sans CJK SC",
    "Source Han Sans SC",
    "Hiragino Sans GB",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "SimHei",
)
_CHINESE_SERIF = ("SimSun", "Songti SC", "Noto Serif CJK SC", "Source Han Serif SC")
_BUILT_IN = "Libertinus Serif"  # in Typst


class Choice(NamedTuple):
    families: list[Any]  # as Typst takes them
    has_bold_chinese: bool


@cache
def installed_fonts() -> Any:
    import typst

    return typst.Fonts()


@cache
def fonts_for(latin: str, chinese: str, is_in_chinese: bool) -> Choice:
    boldest: dict[str, int] = {}
    for font in installed_fonts().fonts():
        boldest[font.family] = max(font.weight, boldest.get(font.family, 0))
    likes = (
        ("DejaVu Sans Mono",) if _FIXED_WIDTH.search(latin) else _LATIN_SERIF if _SERIF.search(latin) else _LATIN_SANS
    )
    first = next((name for name in (latin, *likes) if name in boldest), _BUILT_IN)
    chinese = _IN_ENGLISH.get(chinese.partition("_")[0], chinese)
    others = (chinese, *(_CHINESE_SERIF if _SERIF.search(chinese) else ()), *_CHINESE_SANS, *_CHINESE_SERIF)
    second = next((name for name in others if name in boldest), _BUILT_IN)
    # In Chinese, quotation marks and dashes come from the Chinese font.
    return Choice(
        [{"name": first, "covers": "latin-in-cjk"} if is_in_chinese else first, second], boldest[second] >= 600
    )
