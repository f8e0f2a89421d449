"""Fills in one form for a document: from the whole of a short one, or a long one's opening and likeliest sentences."""

from collections.abc import Sequence

from msgspec.structs import replace

from longrein.core.tokens import text_tokens
from longrein.core.words import say
from longrein.kits.extraction.checking import Checker
from longrein.kits.extraction.choosing import Sentences
from longrein.kits.extraction.doubts import Doubts
from longrein.kits.extraction.fields import Cell, Field
from longrein.kits.extraction.keeping import Shelf
from longrein.kits.extraction.questions import Questioner
from longrein.kits.extraction.text import Excerpt, Span, Text
from longrein.machine.text import has_chinese

_SMALL_FORM = 8  # fields in one question. Asked for one alone, a small model too often gives null
_LEAST_SHARE, _LONGEST_OPENING = 120, 2000  # tokens of the document


class Form:
    def __init__(self, text: Text, model: Questioner, shelf: Shelf) -> None:
        """`shelf` is for what holds whatever the file."""
        self._text, self._model, self._shelf, self._sentences = text, model, shelf, Sentences(text)

    def filled(self, fields: Sequence[Field]) -> dict[str, Cell]:
        size, cells = _SMALL_FORM if self._model.is_small else max(1, len(fields)), dict[str, Cell]()
        is_short = text_tokens(self._text.whole) <= self._model.room
        for group in (fields[at : at + size] for at in range(0, len(fields), size)):
            cells |= self._copied([Span(0, len(self._text.whole))], group) if is_short else self._from_parts(group)
        return cells

    def _copied(self, spans: Sequence[Span], fields: Sequence[Field]) -> dict[str, Cell]:
        excerpt = Excerpt(self._text, spans)
        checker = Checker(excerpt)
        copies = self._model.form(str(excerpt), fields, Doubts(excerpt, checker, self._sentences))
        return {field.name: self._borne_out(field, checker.cell(field, copies[field.name])) for field in fields}

    def _from_parts(self, fields: Sequence[Field]) -> dict[str, Cell]:
        room, wordings = self._model.room, self._wordings(fields)
        shown = set(self._sentences.opening(min(room // 3, _LONGEST_OPENING)))
        for field in fields:
            shown.update(
                self._sentences.best(field, wordings[field.name], max(_LEAST_SHARE, room // 2 // len(fields)), shown)
            )
        cells = self._copied(list(shown), fields)
        for field in fields:
            if cells[field.name] == Cell() and self._sentences.may_be_elsewhere(field, shown):
                cells[field.name] = Cell(note=say("cell.not-in-parts"))
        return cells

    def _wordings(self, fields: Sequence[Field]) -> dict[str, str]:
        """More words by which to look for each field. They are asked for once, and not for each file."""
        language = "Chinese" if sum(map(has_chinese, self._text.whole[:1000])) > 100 else "English"
        questions = {field.name: (language, field) for field in fields}
        known = dict(zip(questions, self._shelf.get(list(questions.values())), strict=True))
        if new := [field for field in fields if known[field.name] is None]:
            known |= (asked := self._model.wordings(language, new))
            self._shelf.put({questions[name]: wording for name, wording in asked.items()})
        return known

    def _borne_out(self, field: Field, cell: Cell) -> Cell:
        """Asks a small model of its sentence alone, since it quotes one even where the file is silent."""
        if not (field.is_judged and self._model.is_small and self._model.may_ask_more) or cell.value is None:
            return cell
        if (answer := self._model.answer_in(cell.quote, field)) is None:
            return Cell()
        if answer == cell.value:
            return cell
        return replace(cell, value=None, note=say("cell.undecided", cell.quote[:200]))
