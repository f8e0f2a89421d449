"""What differs between two texts: which paragraphs answer to each other, and which words in them."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import NamedTuple

from longrein.formats.text_file import shared_ends

Pair = tuple[int | None, int | None]

WORD = r"[A-Za-zÀ-ɏ]+|\d+(?:[.,]\d+)*|[零〇壹贰叁肆伍陆柒捌玖拾佰仟一二三四五六七八九十百千万亿]+|\s+|."
_SLIGHT = re.compile(r"\s+|[\u3400-\u9fff]")
_LEAST_LIKENESS, _REACH = 0.4, 40
_MOST_EXACT = 3000  # items, beyond which difflib may pass over the commonest, so that its time stays in bounds


class Stretch(NamedTuple):
    start: int
    stop: int
    new_start: int
    new_stop: int


def stretches(old: Sequence[str], new: Sequence[str], joins: Callable[[int, int], bool] | None = None) -> list[Stretch]:
    """Where the two differ. Two stretches become one if `joins` says so of the old items between them."""
    head, tail = shared_ends(old, new)
    inner = old[head : len(old) - tail], new[head : len(new) - tail]
    found: list[Stretch] = []
    for action, *ends in SequenceMatcher(None, *inner, autojunk=len(inner[1]) > _MOST_EXACT).get_opcodes():
        stretch = Stretch(*(head + each for each in ends))
        if action == "equal":
            continue
        if found and joins and joins(found[-1].stop, stretch.start):
            found[-1] = found[-1]._replace(stop=stretch.stop, new_stop=stretch.new_stop)
        else:
            found.append(stretch)
    return found


def is_slight(text: str) -> bool:
    """Whether the text between two changes is so little that a person would read them as one."""
    return bool(_SLIGHT.fullmatch(text))


def changed_words(old: str, new: str) -> list[Stretch]:
    """The stretches of characters that differ, in whole words and figures."""
    before, after = re.findall(WORD, old, re.DOTALL), re.findall(WORD, new, re.DOTALL)
    starts, new_starts = [0, *accumulate(map(len, before))], [0, *accumulate(map(len, after))]
    found = stretches(before, after, lambda start, stop: is_slight("".join(before[start:stop])))
    return [Stretch(starts[a], starts[b], new_starts[c], new_starts[d]) for a, b, c, d in found]


def paired(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """The index of every item of both, in order, each beside that of its counterpart or None."""
    partners, last = list[tuple[int, int]](), Stretch(0, 0, 0, 0)
    for each in [*stretches(old, new), Stretch(len(old), len(old), len(new), len(new))]:
        partners += zip(range(last.stop, each.start), range(last.new_stop, each.new_start), strict=True)
        alike = _alike(old[each.start : each.stop], new[each.new_start : each.new_stop])
        partners += [(each.start + first, each.new_start + second) for first, second in alike]
        last = each
    return list(_with_the_rest(partners, len(old), len(new)))


def _alike(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Pairs the likest first, as long as that crosses no earlier pair."""
    olds, news = ([set(pairwise(f" {text} ")) for text in each] for each in (old, new))
    scored = []
    for first, own in enumerate(olds):
        middle, reach = first * len(new) // len(old), _REACH + min(abs(len(new) - len(old)), 10 * _REACH)
        for second in range(max(0, middle - reach), min(len(new), middle + reach)):
            likeness = 2 * len(own & news[second]) / (len(own) + len(news[second]))
            if likeness >= _LEAST_LIKENESS:
                scored.append((-likeness, abs(second - middle), first, second))
    chosen = [(-1, -1), (len(old), len(new))]
    for *_, first, second in sorted(scored):
        at = bisect(chosen, (first, second))
        if chosen[at - 1][0] < first < chosen[at][0] and chosen[at - 1][1] < second < chosen[at][1]:
            chosen.insert(at, (first, second))
    return [(0, 0)] if len(old) == len(new) == 1 else chosen[1:-1]


def _with_the_rest(partners: list[tuple[int, int]], old_count: int, new_count: int) -> Iterator[Pair]:
    for (before, new_before), (first, second) in pairwise([(-1, -1), *partners, (old_count, new_count)]):
        yield from ((index, None) for index in range(before + 1, first))
        yield from ((None, index) for index in range(new_before + 1, second))
        if first < old_count:
            yield first, second
