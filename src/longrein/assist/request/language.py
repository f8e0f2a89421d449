"""Which language an answer should be in."""

import re

from longrein.machine.patterns import lazy_pattern
from longrein.machine.text import HAN

_CHINESE_NAME = "[英中日韩法德俄][文语]"
_NOT_PLAIN_PROSE = r"translat|翻译|译成|拼音|代码|\bcode\b"
_LANGUAGE_NAMED = lazy_pattern(rf"english|chinese|{_CHINESE_NAME}|{_NOT_PLAIN_PROSE}", re.IGNORECASE)
# A request may also name a language as its subject, as in "How many take French?"
_LANGUAGE_ASKED_FOR = lazy_pattern(
    rf"\b(in|into|to) (english|chinese)|[用成为以]{_CHINESE_NAME}|{_CHINESE_NAME}(回|答|说|写|版|怎么)"
    rf"|{_NOT_PLAIN_PROSE}",
    re.IGNORECASE,
)


def language_of(text: str) -> str:
    """ "zh", "en" for any text in Latin letters, or "" where there are too few words to tell."""
    prose = re.sub(r"```.*?```|`[^`]*`|https?://\S+|[!-~]*[./_][!-~]+", " ", text[:2000], flags=re.DOTALL)
    han, latin = len(re.findall(f"[{HAN}]", prose)), len(re.findall("[A-Za-z]{2,}", prose))
    if re.search("[\u3040-\u30ff\uac00-\ud7af]", prose):
        return ""
    return "zh" if han >= max(2, latin) else "en" if latin >= 3 and han < latin / 2 else ""


def wanted_language(request: str, instructions: str) -> str:
    """The request's own language, unless someone has said something about languages."""
    question = request.partition("\n\n")[0]  # piped input follows it
    is_settled = _LANGUAGE_NAMED.search(instructions) or _LANGUAGE_ASKED_FOR.search(question)
    return "" if is_settled else language_of(question)
