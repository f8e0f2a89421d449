"""Splits text into search terms, since FTS5's own tokenizers cannot find a two-character Chinese word."""

from functools import lru_cache

from longrein.machine.patterns import lazy_pattern
from longrein.machine.text import folded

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


# PDF fonts often give a radical for the character that it looks like. NFKC folds the Kangxi ones, and not these.
_RADICALS = (
    "⺁⺇⺌⺎⺏⺐⺒⺓⺛⺝⺟⺠⺩⺫⺬⺮⺯⺼⻁⻂⻄⻅⻆⻈⻉⻊⻋⻐⻑⻒⻓⻔⻗⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲⻳"
)
_CHARACTERS = (
    "厂几小兀尣尢巳幺旡月母民王目示竹糸肉虎衣西见角讠贝足车钅長镸长门雨青韦页风飞食马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟"
)
_LOOK_ALIKES = str.maketrans(
    _RADICALS + "戶靑黃‐‑–—−‘’“”", _CHARACTERS + "户青黄-----''\"\"", "\xad\u200b\u200c\u200d\u2060\ufeff"
)


def searchable(text: str) -> str:
    """The text without differences that a reader cannot see: case, width, look-alike and invisible characters."""
    return text.lower() if text.isascii() else folded(text).translate(_LOOK_ALIKES)


def telling_terms(text: str) -> set[str]:
    """The terms that say what a text is about: no common word, and no lone Chinese character."""
    terms = set(terms_of(_without_common_words(" ".join(set(text.split())))))
    return {term for term in terms if (len(term) > 1 or term.isdigit()) and not _is_common(term)}


def telling_words(text: str) -> set[str]:
    """`telling_terms`, but each Chinese character alone, since a pair may span two words and change as they move."""
    terms = terms_of(_without_common_words(text))
    return {term for term in terms if not (_is_common(term) or (len(term) == 2 and _WORDS.findall(term)[0][0]))}


def terms_of(text: str) -> list[str]:
    """Stems of words; and of Chinese, Japanese and Korean, each character and each pair."""
    found: list[str] = []
    for unspaced, word in _WORDS.findall(searchable(text)):
        found += [_stem(word[:60])] if word else [*unspaced, *map(str.__add__, unspaced, unspaced[1:])]
    return found


def distinct_terms(text: str) -> list[str]:
    """The terms, each once, and without the commonest words unless there are no others."""
    terms = [term for term in terms_of(_without_common_words(text)) if not _is_common(term)]
    return list(dict.fromkeys(terms or terms_of(text)))


def query_terms(text: str) -> list[str]:
    """As many of the text's terms as are worth searching for."""
    return distinct_terms(text[:2000])[:64]


def _without_common_words(text: str) -> str:
    return _WORDS.sub(lambda word: " " if word[2] and _COMMON.fullmatch(word[2]) else word[0], searchable(text))


def _is_common(term: str) -> bool:
    return not term.isascii() and bool(_COMMON.fullmatch(term))


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    if not word.isascii() or not word.isalpha():
        return word
    from snowballstemmer.english_stemmer import EnglishStemmer

    stem: str = EnglishStemmer().stemWord(_IRREGULAR.get(word, word))
    return stem
