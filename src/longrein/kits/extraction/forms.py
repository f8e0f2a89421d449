"""Fills in one form for a document: from the whole of a short one, or a long one's opening and likeliest sentences."""

from collections.abc import Sequence

from msgspec.structs import replace

from longrein.core.tokens import clip, text_tokens
from longrein.core.words import say
from longrein.kits.extraction.checking import Checker
from longrein.kits.extraction.choosing import Sentences
from longrein.kits.extraction.fields import Cell, Field
from longrein.kits.extraction.keeping import Shelf
from longrein.kits.extraction.questions import Questioner
from longrein.kits.extraction.text import Excerpt, Span, Text
from longrein.machine.text import has_chinese

_SMALL_FORM = 8  # fields in one question
_LEAST_SHARE = 120  # tokens of the document for each field


def fill_form(text: Text, fields: Sequence[Field], model: Questioner, shelf: Shelf) -> dict[str, Cell]:
    """Each field's cell. `shelf` is for what holds whatever the file."""
    size, cells = _SMALL_FORM if model.is_small else max(1, len(fields)), dict[str, Cell]()
    for group in (fields[at : at + size] for at in range(0, len(fields), size)):
        if text_tokens(text.whole) <= model.room:
            cells |= _copied(text, [Span(0, len(text.whole))], group, model)
        else:
            cells |= _from_parts(text, group, model, _wordings(text, group, model, shelf))
    return cells


def _copied(text: Text, spans: Sequence[Span], fields: Sequence[Field], model: Questioner) -> dict[str, Cell]:
    excerpt = Excerpt(text, spans)
    checker = Checker(excerpt)
    copies = model.form(str(excerpt), fields, checker.doubts)
    return {field.name: checker.cell(field, copies[field.name]) for field in fields}


def _from_parts(text: Text, fields: Sequence[Field], model: Questioner, wordings: dict[str, str]) -> dict[str, Cell]:
    sentences, share = Sentences(text), max(_LEAST_SHARE, model.room // 2 // len(fields))
    shown = sentences.opening(min(model.room // 3, 2000))
    for field in fields:
        shown += sentences.best(field, wordings[field.name], share, set(shown))
    cells = _copied(text, shown, fields, model)
    for field in fields:
        if cells[field.name] == Cell() and sentences.may_be_elsewhere(field, set(shown)):
            cells[field.name] = replace(cells[field.name], note=say("cell.not-in-parts"))
    return cells


def _wordings(text: Text, fields: Sequence[Field], model: Questioner, shelf: Shelf) -> dict[str, str]:
    """The words by which to look for each field. They are asked for once, and not for each file."""
    opening = clip(text.whole, 100)
    questions = {field.name: ("wording", field, has_chinese(opening)) for field in fields}
    known = dict(zip(questions, shelf.get(list(questions.values())), strict=True))
    if new := [field for field in fields if known[field.name] is None]:
        known |= (asked := model.wordings(opening, new))
        shelf.put({questions[name]: wording for name, wording in asked.items()})
    return known
