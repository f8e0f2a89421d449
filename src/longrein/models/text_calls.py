"""Tells a call that a model makes in its text from one that it only quotes."""

import re
from collections.abc import Collection, Iterator

from longrein.machine.lenient_json import unfenced
from longrein.machine.patterns import lazy_pattern
from longrein.models.call_formats import OPENER, calls_at
from longrein.models.draft import RawCall

_CODE = lazy_pattern(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|(`{1,2})[^`\n]+\2|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_EXPLAINS = lazy_pattern(
    r"\b(example(?!\.\w)|for instance|looks? like|like (this|so)|such as|explain|illustrat\w+|would (?!like)\w+"
    r"|(not|never|won't|don't) (run|execute|call|send|follow))\b|e\.g\."
    r"|例如|比如|示例|例子|举例|形如|像这样|解释一下|只是说明|不(会|要|应|能)?(执行|运行|调用)",
    re.IGNORECASE,
)
_MENTIONS = lazy_pattern(
    r"\b(format|syntax|markup|tags?|says|said|contains?|reads|quoted?|written|writes?|emits?|outputs?)\b"
    r"|格式|语法|标签|写法|写着|写道|写成|包含|内容(是|为|如下)|原文|输出",
    re.IGNORECASE,
)
INTENDS = lazy_pattern(
    r"\b(let me|let's|I'll|I will|I need to|I'm going to|I would like to)\b|我来|让我|我先|我将|我需要|稍等",
    re.IGNORECASE,
)
_CONTINUES = lazy_pattern(r"[a-z,;)，；）]|(就|便)?是|这(就|种|样|段)|表示|的")
JSON_LINE = lazy_pattern(r"\n(?=\{|```json)")
_SENTENCE_ENDS = (".", "。", "!", "！", "?", "？", "…")
_NEARBY_CHARS = 300


def split_calls(text: str, offered: Collection[str]) -> tuple[str, list[RawCall]]:
    """The prose, and the calls that the text makes. With no calls, the prose is the text unchanged."""
    if calls := _nothing_but_calls(text, offered):
        return "", calls
    prose, made, position, searched = [], list[RawCall](), 0, 0
    while opener := OPENER.search(text, searched):
        calls, end = calls_at(text, opener.start())
        searched = max(end, opener.end())
        if calls and not _in_code(text, position, opener.start()):
            before, after = text[position : opener.start()], text[end:].partition("<tool_response>")[0]
            if not _is_quoted(before, after):
                prose.append(before)
                made += calls
                text, position = text[:end] + after, end  # without a result that the model went on to imagine
    if made:
        return "\n".join(filter(None, map(str.strip, [*prose, text[position:]]))), made
    if line := JSON_LINE.search(text):  # untagged JSON is a call only where the model says that it is about to act
        lead_in = last_line(text[: line.start()])
        if INTENDS.search(lead_in) and not (_EXPLAINS.search(lead_in) or _MENTIONS.search(lead_in)):
            made = _nothing_but_calls(text[line.end() :], offered)
    return (text[: line.start()].strip(), made) if line and made else (text, [])


def calls_within(text: str, name: str) -> Iterator[RawCall]:
    """Every call of one tool that is written anywhere in the text, quoted or not."""
    text = re.sub(r"(?m)^\d+\| ", "", text)  # as files_read numbers its lines
    for start in re.finditer(rf"""{OPENER.pattern}|\{{\s*["'](?:name|arguments|parameters)["']""", text):
        if name in text[start.start() : start.end() + _NEARBY_CHARS]:
            yield from (call for call in calls_at(text, start.start())[0] if call.name == name)


def last_line(text: str) -> str:
    return text.rstrip()[-_NEARBY_CHARS:].rpartition("\n")[2].strip()


def _nothing_but_calls(text: str, offered: Collection[str]) -> list[RawCall]:
    bare = unfenced(text)
    if not (bare.startswith(("{", "[")) or OPENER.match(bare)):
        return []
    calls, end = calls_at(bare, 0)
    return calls if end == len(bare) and all(call.form != "JSON" or call.name in offered for call in calls) else []


def _in_code(text: str, start: int, position: int) -> bool:
    return any(span.start() < position < span.end() for span in _CODE.finditer(text, start))


def _is_quoted(before: str, after: str) -> bool:
    """Whether a call is only quoted, going by the words on either side of it."""
    lead_in, follow_up = last_line(before), "" if OPENER.search(after) else after.strip()[:_NEARBY_CHARS]
    if _EXPLAINS.search(f"{lead_in} {follow_up}") or _CONTINUES.match(follow_up):
        return True
    same_line = lead_in and "\n" not in before[len(before.rstrip()) :]
    if same_line and not lead_in.endswith((*_SENTENCE_ENDS, ":", "：")) and before[-1] in " \"'“「":
        return True
    if INTENDS.search(lead_in):
        return False
    introduced = bool(follow_up) or not lead_in.endswith(_SENTENCE_ENDS)
    return introduced and bool(_MENTIONS.search(f"{lead_in} {follow_up}"))
