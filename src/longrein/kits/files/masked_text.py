"""A file's text as the model sees it, with its keys masked, and the way back from an edit of that to the real text."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from itertools import accumulate

from longrein.machine.keys import KeyMask, Span, apart, masked
from longrein.machine.secrets import MASK, Secrets
from longrein.tools.edits import mask_over_key


class MaskedText:
    def __init__(self, name: str, real: str, secrets: Secrets) -> None:
        self._name, self._real = name, real
        self._keys = apart([*KeyMask().spans(real), *secrets.spans_in(real)])
        self.text = masked(real, self._keys)
        self._shifts = [0, *accumulate(end - start - len(MASK) for start, end in self._keys)]
        self._starts = [start - shift for (start, _), shift in zip(self._keys, self._shifts, strict=False)]

    def hidden_in(self, other: str) -> str:
        """Another text, with this one's keys masked."""
        for key in sorted({self._real[start:end] for start, end in self._keys}, key=len, reverse=True):
            other = other.replace(key, MASK)
        return other

    def replacement(self, span: Span, new: str) -> tuple[int, int, str]:
        """Where a span of the masked text really is, and `new` with the key back in place of each mask."""
        start, end = map(self._real_position, span)
        if not self._keys or MASK not in new:
            return start, end, new
        standing_for = defaultdict[str, list[str]](list)
        for found in re.finditer(re.escape(MASK), self.text[span[0] : span[1]]):
            first, last = (self._real_position(span[0] + each) for each in found.span())
            standing_for[_label(found)].append(self._real[first:last])
        labels = [_label(found) for found in re.finditer(re.escape(MASK), new)]
        if sum(map(len, standing_for.values())) == len(labels) == 1:  # the one key, whatever is now in front of it
            standing_for[labels[0]] = next(iter(standing_for.values()))
        if any(labels.count(label) != len(standing_for[label]) for label in set(labels)):
            raise mask_over_key(self._name)
        has_lookalikes = any(len(set(keys)) > 1 for keys in standing_for.values())  # told apart only by their order
        if has_lookalikes and _is_reordered(self.text[span[0] : span[1]], new):
            raise mask_over_key(self._name)
        return start, end, re.sub(re.escape(MASK), lambda found: standing_for[_label(found)].pop(0), new)

    def _real_position(self, position: int) -> int:
        passed = bisect_right(self._starts, position - 1)
        if passed and position < self._starts[passed - 1] + len(MASK):
            raise mask_over_key(self._name)
        return position + self._shifts[passed]


def _label(mask: re.Match[str]) -> str:
    """What stands in front of a mask on its line, by which it is known again."""
    before = mask.string[max(0, mask.start() - 200) : mask.start()]
    return re.split(r"[\r\n]", before)[-1].strip()


def _is_reordered(old: str, new: str) -> bool:
    """Whether the lines that stand once in each text have changed their order."""
    before, after = (Counter(map(str.strip, text.splitlines())) for text in (old, new))
    landmarks = {line for line in before if line and before[line] == after[line] == 1}
    return [line for line in before if line in landmarks] != [line for line in after if line in landmarks]
