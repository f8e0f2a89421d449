"""Finds text that is shaped like a key, whether or not any setting holds it."""

import re
from collections.abc import Iterator
from typing import Any

from longrein.machine.patterns import lazy_pattern
from longrein.machine.secrets import MASK, with_strings

Span = tuple[int, int]

_MAY_HOLD_ONE = lazy_pattern(r"[\w+/-]{16}|://|PRIVATE KEY", re.ASCII)
_ISSUED = (  # by their issuers' own forms
    r"(?:AKIA|ASIA(?=[A-Z]*\d))[A-Z0-9]{16}\b|ya29\.[\w-]{20,}|LTAI[A-Za-z0-9]{12,}|AKID[A-Za-z0-9]{13,}|AIza[\w-]{30,}"
    r"|gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[abeprs]-[\w-]{16,}"
    r"|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|(?:hf|gsk|npm|whsec)_[A-Za-z0-9]{24,}|SG\.[\w-]{16,}\.[\w-]{16,}"
    r"|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}|\d{8,10}:AA[\w-]{30,}|[0-9a-f]{32}\.[A-Za-z0-9]{16}\b"
)
_LABEL = r"(?P<label>(?i:key|secret|token|passw(?:or)?d)(?:_[A-Za-z]{1,12}){0,2}|密钥|秘钥|令牌)"
_GIVES = r"""(?:[\\"'*\] \t]{0,20}(?:(?:: ?\w{1,10} )?=>?|:=?|[：>]|is |是|为)|["'], ?(?=["']))[\\"'`* \t]{0,20}"""
_KEY = lazy_pattern(
    rf"(?<![A-Za-z0-9])(?:(?P<issued>{_ISSUED})|(?P<prefixed>(?:sk|pk|tvly|xai|pypi|pplx|lr)-[\w-]{{16,}}))"
    rf"|(?:{_LABEL}{_GIVES}|(?:Bearer|Basic|--token|-key) )(?P<labelled>[\w+/~-]{{16,}}+={{0,2}})(?![(])"
    r"|(?:(?<![\w+/=])|(?<=\\n))(?P<pem>[A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6})?)(?=\r?\n|\\n|$)"  # a line out of a block
    r"|(?:/bot/v2/hook/|/webhook/send\?key=|(?<![A-Za-z0-9])SEC(?=[0-9a-f]{64}))(?P<robot>[\w-]{16,})"
    r"|://[^\s:/@]{0,100}:(?!\d+[?#])(?P<password>[^\s@/${<*][^\s@/]{5,200})@(?!sha\d+:)(?=[\w\[])",
    re.ASCII,
)
_BLOCK_EDGE = lazy_pattern(r"-----(BEGIN|END) [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----")
_IN_A_BLOCK = lazy_pattern(r"(?<!\\)[A-Za-z0-9+/]{4,}={0,2}|(?<=\\n)[A-Za-z0-9+/]{4,}={0,2}")
_KIND_CHANGES = lazy_pattern(r"(?=[0-9][A-Za-z]|[A-Za-z][0-9]|[a-z][A-Z])")
_UUID = lazy_pattern(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PLAIN_LABEL = lazy_pattern(r"(?i)(?<!api)(?<!api[ _.-])(?<!access_)(?<!secret_)key")
_ORDINARY_LABEL = lazy_pattern(r"(?i)(?:primary|foreign|sort|cache|row|object|partition|idempotency|public)[_. -]?$")
_LONGEST_BLOCK = 12_000  # characters; a document may show the first line of one and no more


class KeyMask:
    """Masks a text piece by piece. It remembers being inside a private key's block, which spans many lines."""

    def __init__(self) -> None:
        self._block_left = 0

    def __call__(self, text: str) -> str:
        return masked(text, self.spans(text))

    def must_see(self, text: str) -> bool:
        """Whether the piece bears on how later ones are masked."""
        return bool(self._block_left) or "PRIVATE KEY" in text

    def spans(self, text: str) -> list[Span]:
        if not (self._block_left or _MAY_HOLD_ONE.search(text)):
            return []
        found = [match.span(match.lastgroup or 0) for match in _KEY.finditer(text) if _is_a_key(match)]
        if self.must_see(text):
            found += self._in_blocks(text)
        return apart(found)

    def _in_blocks(self, text: str) -> Iterator[Span]:
        start = 0
        for edge in [*_BLOCK_EDGE.finditer(text), None]:
            end = min(edge.start() if edge else len(text), start + self._block_left)
            for line in re.finditer(r"[^\n]+", text[start:end]):
                if re.search(r"(?<![\w|])[A-Za-z]{1,12} [A-Za-z]{1,12}\b", line[0]):  # words, so the block is over
                    self._block_left = 0
                    break
                for body in _IN_A_BLOCK.finditer(text, start + line.start(), start + line.end()):
                    yield body.span()
            self._block_left = max(0, self._block_left - (end - start))
            if edge:
                start, self._block_left = edge.end(), _LONGEST_BLOCK if edge[1] == "BEGIN" else 0


def without_keys(text: str) -> str:
    return KeyMask()(text)


def with_keys_masked(value: Any) -> Any:
    """Any structure of text, lists and dictionaries, with its keys masked."""
    return with_strings(value, without_keys)


def masked(text: str, spans: list[Span]) -> str:
    if not spans:
        return text
    ends, starts = [0, *(end for _, end in spans)], [*(start for start, _ in spans), len(text)]
    return MASK.join(text[end:start] for end, start in zip(ends, starts, strict=True))


def apart(spans: list[Span]) -> list[Span]:
    """The spans in order, with those that overlap joined."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def _is_a_key(match: re.Match[str]) -> bool:
    """Whether the text mixes letters and digits, as a key does and a name such as sk-learn-for-beginners does not."""
    if match.lastgroup in ("issued", "robot"):
        return True
    if match.lastgroup == "pem":
        return match["pem"] not in (match["pem"].lower(), match["pem"].upper()) and _looks_random(match["pem"])
    if match.lastgroup == "password":
        return match["password"] != MASK and match["password"].lower() not in ("password", "secret")
    value, label = match[match.lastgroup or 0], match.start("label")
    is_any_key = label >= 0 and _PLAIN_LABEL.match(match.string, label)  # as in order_key
    if is_any_key and (_UUID.fullmatch(value) or _ORDINARY_LABEL.search(match.string, max(0, label - 12), label)):
        return False
    return bool(_UUID.fullmatch(value)) or _looks_random(value)


def _looks_random(value: str) -> bool:
    has_mixed_word = any(not (word.isalpha() or word.isdigit()) for word in re.findall(r"[A-Za-z0-9]{12,}", value))
    return has_mixed_word or len(_KIND_CHANGES.findall(value)) > 0.22 * len(value)
