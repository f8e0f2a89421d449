"""A small model's way through arithmetic. It reasons in prose, since with a calculator it guesses one formula."""

from longrein.assist.checks.answers import calculated, expression_for, posed, sums_checked
from longrein.assist.desk import Desk
from longrein.assist.evidence.passages import material_of, needed_after_all, search
from longrein.assist.prompts import FORMS
from longrein.core.tokens import clip, text_tokens

_SHORT_TOKENS = 16


def work_out(desk: Desk) -> str | None:
    material = "\n".join(desk.facts)
    if text_tokens(desk.question) <= _SHORT_TOKENS and (direct := calculated(desk, expression_for(desk, material))):
        return direct
    # A rate or a rule that the sum rests on may be in the user's files.
    material = material or clip(material_of(needed_after_all(desk, search(desk, desk.question))), 500) or desk.earlier
    problem = posed(desk, material) if material or desk.language == "zh" else desk.question
    answer = desk.ask(FORMS["solve"], problem)
    return sums_checked(desk, answer) if answer else calculated(desk, expression_for(desk, material))
