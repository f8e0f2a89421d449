"""Splits text into search terms, since FTS5's own tokenizers cannot find a two-character Chinese word."""

from functools import lru_cache

from longrein.host.patterns import lazy_pattern
from longrein.host.text import folded

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORDS = lazy_pattern(rf"([{_CJK}]+)|([^\W_{_CJK}]+)")
_COMMON = lazy_pattern(
    "a|about|also|am|an|and|any|are|as|at|be|been|but|by|can|could|d|did|do|does|for|from|had|has|have|he|her|him|his"
    "|how|i|if|in|into|is|it|its|kinds?|ll|m|many|me|my|of|on|or|our|re|s|she|so|some|t|that|the|their|them|there|these"
    "|they|this|to|types?|us|ve|was|we|were|what|when|where|which|who|why|will|with|would|you|your"
    "|[的了是在我你他她它们吗呢吧啊和与有个这那就都也么什哪]+"
)
_IRREGULAR_FORMS = (
    "went:go gone:go made:make took:take taken:take got:get bought:buy met:meet saw:see seen:see felt:feel"
    " given:give found:find lost:lose began:begin ate:eat eaten:eat drove:drive wrote:write written:write told:tell"
    " said:say paid:pay sent:send spent:spend kept:keep ran:run won:win broke:break broken:break taught:teach"
    " brought:bring sold:sell built:build grew:grow flew:fly children:child gave:give"
)
_IRREGULAR = dict(pair.split(":") for pair in _IRREGULAR_FORMS.split())


def terms_of(text: str) -> list[str]:
    """Stems of words; and of Chinese, Japanese and Korean, each character and each pair."""
    found: list[str] = []
    for unspaced, word in _WORDS.findall(folded(text)):
        found += [_stem(word[:60])] if word else [*unspaced, *map(str.__add__, unspaced, unspaced[1:])]
    return found


def query_terms(text: str) -> list[str]:
    """The terms to search for: those of the text, without the commonest words unless there are no others."""
    telling = _WORDS.sub(lambda word: " " if word[2] and _COMMON.fullmatch(word[2]) else word[0], folded(text[:2000]))
    terms = [term for term in terms_of(telling) if term.isascii() or not _COMMON.fullmatch(term)]
    return list(dict.fromkeys(terms or terms_of(text[:2000])))[:64]


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    if not word.isascii() or not word.isalpha():
        return word
    from snowballstemmer.english_stemmer import EnglishStemmer

    stem: str = EnglishStemmer().stemWord(_IRREGULAR.get(word, word))
    return stem
