"""The separate things that one note says."""

from longrein.core.tokens import clip, text_tokens
from longrein.host.patterns import lazy_pattern
from longrein.host.terms import telling_terms

# A bare comma may lie within one fact, as in an address, so what follows it must have a subject or a verb.
_BETWEEN = lazy_pattern(
    r"(?<=[a-z\d)]{3}[.!?]) |(?<=\d[.!?]) (?=[A-Z])|(?<=[。！？]) ?|[;；] ?| [-–—] (?=\D)|,? (?:but|also|plus) |, and "
    r"|(?:,| and) (?=(?i:i|we|he|she|they|it|my|our|his|her|their|the user)\b|(?:\S+ ){1,4}(?:is|are|has|have) )"
    r"|[，,](?:另外|而且|还有|并且)?(?=[^，,。]{0,12}[我他她是在有对要不用会为])"
)


def clauses_of(text: str) -> list[str]:
    return [clause for each in _BETWEEN.split(text) if (clause := each.strip())]


def rest_of(old: str, new: str) -> str:
    """What the old note says beside what the new one corrects. Each new clause corrects the old one most like it."""
    clauses, new_terms = {each: telling_terms(each) for each in clauses_of(old)}, telling_terms(new)
    if len(clauses) < 2:
        return ""
    gone = {clause for clause, terms in clauses.items() if terms and terms <= new_terms}
    for said in map(telling_terms, clauses_of(new)):
        nearest = max(clauses, key=lambda each: (len(clauses[each] & said), -len(clauses[each])))
        gone |= {nearest} if clauses[nearest] & said else set()
    return "; ".join(clause.rstrip(".。") for clause in clauses if clause not in gone)


def part_of(text: str, request: str, tokens: int) -> str:
    """The start of a long note, and what else in it best matches the request, within `tokens`."""
    clauses, asked = clauses_of(text), telling_terms(request)
    kept = {0: clip(clauses[0], tokens // 2)}
    room = tokens - text_tokens(kept[0]) - 1
    for at in sorted(range(len(clauses)), key=lambda at: -len(asked & telling_terms(clauses[at]))):
        if at not in kept and (size := text_tokens(clauses[at]) + 2) <= room:
            kept[at], room = clauses[at], room - size
    if len(kept) == 1:  # it has no sentence that fits
        found = (text.lower().find(term) for term in asked)
        start = max(len(kept[0]), min((at for at in found if at >= len(kept[0])), default=0) - 20)
        return f"{kept[0]} … {clip(text[start:], room - 2)} …"
    return " ".join(f"{kept[at]};" if at + 1 in kept else f"{kept[at]} …" for at in sorted(kept))
