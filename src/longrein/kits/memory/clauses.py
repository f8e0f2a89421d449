"""The separate things that one note says."""

from itertools import takewhile

from longrein.core.tokens import clip, text_tokens
from longrein.machine.patterns import lazy_pattern
from longrein.machine.terms import distinct_terms, query_terms, telling_terms

_CORRECTED = " (corrected in part by a later note)"
_SENTENCE_END = (
    r"(?<=[a-z\d)]{3}[.!?]) |(?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bSt\.)(?<=\w\w[.!?]|.\d[.!?]) (?=[A-Z])|(?<=[。！？]) ?(?=.)"
)
_SENTENCES = lazy_pattern(_SENTENCE_END)
_OWN_SUBJECT = r"(?i:i|we|my|our|the user)\b"
_CLAUSES = lazy_pattern(rf"{_SENTENCE_END}|[;；] ?|(?:,? (?:and|but)|,) (?={_OWN_SUBJECT})|，(?=我|用户)")
_MAY_SAY_MORE = lazy_pattern(
    r"\b(and|but|also|plus|who|which)\b|[;；，、&]| [-–—/] |, ?([^,]*:|\S+ \S+ |[a-z]|[^\x00-\x7f])"
)
_LEANS_BACK = lazy_pattern(
    r"(?i)\b(he|she|they|it|him|her|his|their|its|them|this|that|there)\b|[他她它其这那该]|^(never|not|only)"
)


def rest_of(old: str, new: str) -> str:
    """What must stay of a note that a new one replaces: nothing if it says one thing, and all of it if in doubt."""
    old = old.removesuffix(_CORRECTED)
    clauses = [each.strip() for each in _CLAUSES.split(old) if each.strip()]
    if (len(clauses) == 1 and not _MAY_SAY_MORE.search(old)) or {*distinct_terms(old)} <= {*distinct_terms(new)}:
        return ""
    corrected = [each for each in clauses if any(_begin_alike(each, said) for said in _CLAUSES.split(new))]
    rest = [each for each in clauses if each not in corrected]
    is_one_each = 0 < len(corrected) <= len(_CLAUSES.split(new)) and not any(map(_MAY_SAY_MORE.search, corrected))
    if is_one_each and not any(map(_LEANS_BACK.search, rest)):
        return "; ".join(each.rstrip(".。") for each in rest)
    return old + _CORRECTED


def _begin_alike(one: str, other: str) -> bool:
    """Whether both begin with the same word that matters, and so are about the same thing."""
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(query_terms(one), query_terms(other), strict=False))
    return sum(len(term) for term, _ in shared) > 1


def part_of(text: str, request: str, tokens: int) -> str:
    """The start of a long note, and its sentences that best match the request, within `tokens`."""
    sentences, asked = _SENTENCES.split(text), telling_terms(request)
    kept = {0: clip(sentences[0], tokens // 2)}
    room = tokens - text_tokens(kept[0]) - 1
    for at in sorted(range(len(sentences)), key=lambda at: -len(asked & telling_terms(sentences[at]))):
        if at not in kept and (size := text_tokens(sentences[at]) + 2) <= room:
            kept[at], room = sentences[at], room - size
    if len(kept) == 1:  # it has no sentence that fits
        found = (text.lower().find(term, len(kept[0])) for term in asked)
        start = max(len(kept[0]), min((at for at in found if at >= 0), default=0) - room // 3)
        return f"{kept[0]} … {clip(text[start:], room - 2)} …"
    return " ".join(
        kept[at] if at + 1 in kept and kept[at] == sentences[at] else f"{kept[at]} …" for at in sorted(kept)
    )
