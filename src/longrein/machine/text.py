"""Tidies and compares text."""

import re
import unicodedata

HAN = "\u3400-\u9fff"  # Chinese characters, as a range in a pattern

_QUOTES = "'\"‘’“”"
_PADDING = " \t\r\n\xa0\u200b\u3000\ufeff"


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part.strip() for part in parts if part.strip())


def has_chinese(text: str) -> bool:
    return not text.isascii() and any(HAN[0] <= letter <= HAN[-1] for letter in text)


def is_mostly_chinese(text: str) -> bool:
    prose = re.sub(r"```.*?```|`[^`]*`|[!-~]*[./_][!-~]+", " ", text[:2000], flags=re.DOTALL)  # without code and names
    is_other_script = re.search("[\u3040-\u30ff\uac00-\ud7af]", prose)
    return len(re.findall(f"[{HAN}]", prose)) >= max(2, len(re.findall("[A-Za-z]{2,}", prose))) and not is_other_script


def folded(name: str) -> str:
    """The name without differences that people and file systems overlook: case, width and how accents are composed."""
    return unicodedata.normalize("NFKC", name).casefold()


def trimmed(value: str) -> str:
    """A setting's value without what pasting and quoting leave around it."""
    value = value.strip(_PADDING).removesuffix("\\n")
    if len(value) > 1 and value[0] in _QUOTES and value[-1] in _QUOTES:
        return value[1:-1].strip(_PADDING)
    return value


def well_formed(text: str) -> str:
    """Join surrogate pairs that arrived in halves, and replace lone halves, which UTF-8 cannot hold."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def fenced(text: str) -> str:
    """The text as a Markdown code block, which nothing in it can end."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}"
