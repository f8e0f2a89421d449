"""Tells a call that a model makes in its text from one that it only quotes."""

import re
from collections.abc import Collection

from longrein.models.call_formats import OPENER, calls_at
from longrein.models.draft import RawCall
from longrein.support.lenient_json import unfenced

_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|(`+)[^`\n]+\2|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_EXAMPLE = re.compile(
    r"\b(example(?!\.\w)|for instance|looks? like|like (this|so)|such as|would)\b|e\.g\."
    r"|例如|比如|示例|例子|举例|形如|像这样",
    re.IGNORECASE,
)
_MENTION = re.compile(
    r"\b(format|syntax|markup|tags?|says|said|contains?|reads|quoted?|written|writes?|emits?|outputs?)\b"
    r"|格式|语法|标签|写法|写着|写道|写成|包含|内容|原文|输出",
    re.IGNORECASE,
)
_INTENT = re.compile(
    r"\b(let me|let's|I'll|I will|I need to|I'm going to)\b|我来|让我|我先|我将|我需要|稍等", re.IGNORECASE
)
_IMAGINED_RESULT = re.compile(r"<tool_response>.*", re.DOTALL)


def split_calls(text: str, offered: Collection[str]) -> tuple[str, list[RawCall]]:
    """The prose, and the calls that the text makes. With no calls, the prose is the text unchanged."""
    bare = unfenced(text)
    if bare.startswith(("{", "[")) or OPENER.match(bare):
        calls, end = calls_at(bare, 0)
        if calls and end == len(bare) and all(call.form != "JSON" or call.name in offered for call in calls):
            return "", calls
    prose, made, position, searched = [], list[RawCall](), 0, 0
    while opener := OPENER.search(text, searched):
        calls, end = calls_at(text, opener.start())
        before, after = text[position : opener.start()], _IMAGINED_RESULT.sub("", text[end:])
        searched = max(end, opener.end())
        if calls and not _in_code(text, position, opener.start()) and not _is_quoted(before, after, text[:end]):
            prose.append(before)
            made += calls
            text, position = text[:end] + after, end
    if not made:
        return text, []
    return "\n".join(filter(None, map(str.strip, [*prose, text[position:]]))), made


def calls_within(text: str) -> list[RawCall]:
    """Every call written anywhere in the text, quoted or not."""
    text = re.sub(r"(?m)^\d+\| ", "", text[:200_000])  # as files_read numbers its lines
    starts = re.finditer(rf"""{OPENER.pattern}|\{{\s*["']name["']""", text)
    return [call for start, _ in zip(starts, range(200), strict=False) for call in calls_at(text, start.start())[0]]


def _in_code(text: str, start: int, position: int) -> bool:
    return any(span.start() < position < span.end() for span in _CODE.finditer(text, start))


def _is_quoted(before: str, after: str, through: str) -> bool:
    lead_in = before.strip().rpartition("\n")[2]
    goes_on = bool(after.strip()) and not OPENER.search(after)
    same_line_after = goes_on and "\n" not in through[len(through.rstrip()) :]
    if not lead_in:
        return same_line_after and not _INTENT.search(after)
    if _INTENT.search(lead_in) and not _EXAMPLE.search(lead_in):
        return False
    if lead_in.endswith((".", "。", "!", "！", "?", "？", "…")):
        return goes_on and bool(_EXAMPLE.search(f"{lead_in} {after}") or _MENTION.search(f"{lead_in} {after}"))
    mid_sentence = "\n" not in before[len(before.rstrip()) :] and not lead_in.endswith((":", "："))
    return (
        goes_on
        or bool(_EXAMPLE.search(lead_in) or _MENTION.search(lead_in))
        or (mid_sentence and before[-1] in " \"'“")
    )
