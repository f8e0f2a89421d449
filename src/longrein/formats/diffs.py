"""The unified diff that a person approves."""

import re

from longrein.core.words import say
from longrein.formats.text_file import LINE_END, shared_ends
from longrein.machine.text import well_formed

_CONTEXT = 3
_MOST_LINES, _LINE_CHARS = 2000, 2000
_MOST_COMPARED = 3000  # lines; difflib's time can grow with their square


def unified_diff(name: str, before: str, after: str) -> str:
    from difflib import SequenceMatcher

    old, new = _lines(before), _lines(after)
    head, tail = (max(0, shared - _CONTEXT) for shared in shared_ends(old, new))
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MOST_COMPARED:
        hunks = [[("replace", 0, len(old), 0, len(new))]]
    else:
        hunks = [list(hunk) for hunk in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)]
    lines = [f"--- {name}\n", f"+++ {name}\n"]
    for hunk in hunks:
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        lines.append(f"@@ -{_range(head + old_start, old_end - old_start)} ")
        lines.append(f"+{_range(head + new_start, new_end - new_start)} @@\n")
        for kind, a, b, c, d in hunk:
            lines += [f"{' ' if kind == 'equal' else '-'}{line}" for line in old[a:b]]
            lines += [f"+{line}" for line in new[c:d] if kind != "equal"]
    return well_formed("".join(lines)).removesuffix("\n")


def _lines(text: str) -> list[str]:
    lines: list[str] = re.findall(r"[^\n]*\n|[^\n]+", LINE_END.sub("\n", text))
    if lines and not lines[-1].endswith("\n"):
        lines[-1] += "\n\\ No newline at end of file\n"
    return lines


def _range(start: int, length: int) -> str:
    return f"{start + 1 if length else start},{length}"


def heading(text: str) -> str:
    """A line of Longrein's own in a diff. No file's line can pass for one, since each of those has a sign in front."""
    return f"@@ {text} @@"


def body_of(diff: str) -> str:
    """The diff without the two lines that name its file, if it has them."""
    return diff.split("\n", 2)[2] if diff.startswith("--- ") and diff.count("\n") > 1 else diff


def first_lines(lines: list[str]) -> list[str]:
    """As much of a diff as anyone could read, and how much more there is."""
    shown = [
        line if len(line) <= _LINE_CHARS else f"{line[:_LINE_CHARS]} [… {len(line):,}]" for line in lines[:_MOST_LINES]
    ]
    return [*shown, heading(say("more-lines", f"{len(lines) - _MOST_LINES:,}"))] if len(lines) > _MOST_LINES else shown
