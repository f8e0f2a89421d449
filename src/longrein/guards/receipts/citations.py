"""Which of the passages that a model was shown its answer rests on, and whether its quotations are in them."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from longrein.core.events import Attachment, Receipt
from longrein.core.messages import Lines, Source
from longrein.core.run import Run
from longrein.guards.receipts.check import USER, Evidence, number_receipts, undated
from longrein.machine.patterns import lazy_pattern
from longrein.machine.terms import searchable, telling_terms, terms_of

MOST_CITED = 6
NOTHING_FOUND = ("I could not find that in your files.", "没有在你的文件里找到相关内容。")
_LEAST_SHARE = 0.25  # of an answer's own terms, for one with no figure to count as taken from a passage
_SHORTEST_QUOTE = 15  # bytes of letters: three English words, or five Chinese characters
_KEPT_CHARS = 2000
_SENTENCE_END = lazy_pattern(r"[。！？；;\n]|[.!?] ")
_ASKS_FOR_A_QUOTE = lazy_pattern(r"(?i)quot|exact|verbatim|word|\bsays?\b|原文|原话|引用|怎么[说写]")
_QUOTE = lazy_pattern(r'“([^“”\n]+)”|「([^「」\n]+)」|"([^"\n]+)"|^> ?(.+)$', re.MULTILINE)


def passages_in_view(run: Run) -> list[tuple[str, Source]]:
    """The passages that the model can see, each with its call's id and its text, newest call first."""
    found = []
    for call_id, result in reversed(run.conversation.results.items()):
        for source in result.sources if result.shown else ():
            if source.lines:
                first, last = source.lines
                numbered = (
                    each
                    for part in result.parts
                    if isinstance(part, Lines)
                    for each in enumerate(part.lines, part.first)
                )
                source = replace(source, text="\n".join(line for n, line in numbered if first <= n <= last), lines=())
            found.append((call_id, source))
    return found


def cited(run: Run) -> tuple[Source, ...]:
    """The fewest passages that hold what the answer adds to the question, and the tables that this run queried."""
    state, in_view = run.state, passages_in_view(run)
    if state.answer.startswith(NOTHING_FOUND):
        return ()
    whole = [
        s
        for call, s in in_view
        if not s.text and call in state.calls and ("://" not in s.path or s.path in state.answer)
    ]
    attached = [source for each in state.attachments if not each.for_tools for source in _passages_of(each)]
    passages = [*attached, *[source for _, source in in_view if source.text][:40]]
    terms = {source: telling_terms(source.text) for source in passages}
    # What this run's own results say needs no passage of an earlier turn, which may hold the same figure by chance.
    if earlier := set(passages) - {*attached, *(source for call, source in in_view if call in state.calls)}:
        fresh = telling_terms("\n".join(each.result.text[:4000] for each in state.calls.values()))
        terms |= {source: terms[source] - fresh for source in earlier}
    chosen = _covering(state.answer, state.input, terms)
    chosen += [source for source in whole if all(source.path != other.path for other in chosen)]
    return tuple(dict.fromkeys(replace(source, text=source.text[:_KEPT_CHARS]) for source in chosen))[:MOST_CITED]


def _passages_of(attachment: Attachment) -> list[Source]:
    lines = attachment.text.split("\n")
    placed = [replace(e, text="\n".join(lines[e.lines[0] - 1 : e.lines[1]]), lines=()) for e in attachment.places]
    return placed or [Source(attachment.name, text=attachment.text)]


def passages_behind(answer: str, question: str, passages: Sequence[Source]) -> list[Source]:
    """The fewest of the passages that hold what the answer adds to the question."""
    terms = {source: telling_terms(source.text) for source in passages}
    return [] if answer.startswith(NOTHING_FOUND) else _covering(answer, question, terms)


def _covering(answer: str, question: str, terms: dict[Source, set[str]]) -> list[Source]:
    if not (passages := list(terms)):
        return []
    said, asked = telling_terms(answer[:4000]), telling_terms(question[:2000])
    added = said - asked - {term for source in passages for term in terms_of(f"{source.path} {source.where}")}
    left, chosen = set(added if len(added) > 1 or any(map(str.isdigit, added)) else said | asked), list[Source]()
    needed = max(1.0, _LEAST_SHARE * min(len(left), 20))
    named = _named_in(answer, passages) or _named_in(question, passages)
    while len(chosen) < MOST_CITED:
        # Another party's contract may have more of the answer's words than the one that it speaks of.
        own = [source for source in passages if source.path in named and _adds(terms[source] & left, needed)]
        best = max(own or passages, key=lambda source: (len(terms[source] & left), len(terms[source] & asked)))
        gained = terms[best] & left
        is_named = PurePosixPath(best.path).name in answer and not chosen
        if not gained or not (_adds(gained, needed) or is_named):
            break
        if chosen and named and best.path not in named and not _adds(gained, math.inf):
            break
        chosen.append(best)
        left -= gained
    return chosen


def _adds(terms: set[str], needed: float) -> bool:
    """Whether they are so many, or one is a figure."""
    return len(terms) >= needed or any(term.isdigit() and len(term) > 1 for term in terms)


def _named_in(text: str, passages: Iterable[Source]) -> set[str]:
    """The files that the text names. A name that is also an ordinary word, as notes is, needs its ending."""
    said, stems = searchable(text), {}
    for path in {each.path for each in passages}:
        name = PurePosixPath(searchable(path))
        is_telling = len(name.stem) > 3 and not (name.stem.isascii() and name.stem.isalpha())
        if name.name in said or (is_telling and name.stem in said):
            stems[path] = name.stem
    return {
        path for path, stem in stems.items() if not any(stem != other and stem in other for other in stems.values())
    }


def misplaced_figures(run: Run) -> set[str]:
    """The answer's figures that stand beside the name of one file, and that only some other file's passages have."""
    passages, misplaced = [source for _, source in passages_in_view(run) if source.text], set[str]()
    if len({each.path for each in passages}) < 2:
        return misplaced
    for sentence in _SENTENCE_END.split(run.state.answer[:4000]):
        if len(named := _named_in(sentence, passages)) == 1 and "=" not in sentence:
            own = [Evidence("own", f"{each.path} {each.where} {each.text}") for each in passages if each.path in named]
            others = [Evidence("other", each.text) for each in passages if each.path not in named]
            receipts = list(number_receipts(undated(sentence), [*own, Evidence(USER, run.state.input), *others]))
            if all(each.source != "own" for each in receipts):  # or it compares that file with another
                misplaced |= {each.text for each in receipts if each.source == "other"}
    return misplaced


def quote_receipts(answer: str, run: Run, others: Sequence[Evidence]) -> Iterator[Receipt]:
    """A receipt for each quotation that is in a passage letter for letter, but for what an ellipsis leaves out."""
    passages = [Evidence(call, source.text) for call, source in passages_in_view(run) if source.text]
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", answer)
    if not passages or prose.lstrip().startswith(("{", "[")):
        return
    has_read = any(call in run.state.calls for call, source in passages_in_view(run) if source.text)
    if not (has_read or _ASKS_FOR_A_QUOTE.search(run.state.input)):
        # Alone on its line, it is a text that was asked for, such as a notice.
        prose = "\n".join(line for line in prose.splitlines() if not _QUOTE.fullmatch(line.strip()))
    marked = dict.fromkeys("".join(groups) for groups in _QUOTE.findall(prose))
    quotes = [quote for quote in marked if len(_letters(quote).encode()) >= _SHORTEST_QUOTE][:20]
    holders = [(each.name, _letters(each.text)) for each in (*passages, *others)] if quotes else []
    for quote in quotes:
        pieces = [_letters(piece) for piece in re.split(r"…+|\.{3,}", quote)]
        yield Receipt(
            "quote", quote[:120], next((name for name, text in holders if all(p in text for p in pieces)), "")
        )


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", searchable(text))
