"""Just enough reading of a request, in English and Chinese, to choose tools and a language."""

import re

from longrein.host.patterns import lazy_pattern
from longrein.host.text import HAN

_COMMON = lazy_pattern(
    r"the|and|for|are|was|what|which|who|how|that|this|with|from|ha(s|ve)|your?|can|[cw]ould|please|tell|given?|about"
    r"|into|get|one|all|any|its|not|out|us(e|ing)|specifi(c|ed)"
)
_LANGUAGE_NAMED = lazy_pattern(
    r"english|chinese|translat|[英中日韩法德俄][文语]|翻译|译成|拼音|代码|\bcode\b", re.IGNORECASE
)


def terms(text: str) -> set[str]:
    """Stems of English words, and pairs of Chinese characters."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text[:4000]).lower()
    words = {word.removesuffix("s")[:6] for word in re.findall("[a-z]{3,}", spaced) if not _COMMON.fullmatch(word)}
    return words | set(re.findall(f"(?=([{HAN}]{{2}}))", spaced))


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
    return "" if _LANGUAGE_NAMED.search(f"{question} {instructions}") else language_of(question)
