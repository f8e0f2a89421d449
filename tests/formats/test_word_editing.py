import io
import zipfile

import docx
import pytest
from word_files import (
    EMPTY_BOXES,
    HEADED,
    NOTE,
    NOTE_MARK,
    RAISED,
    field,
    item,
    p,
    r,
    scheme,
    table,
    text_box,
    word_file,
)

from longrein.core.errors import ToolError
from longrein.formats.word.editing import edited

CONTRACT = word_file(
    item("Pay in 30 days.")
    + item("Deliver by May.")
    + p("The price is 9", r("5", "<w:b/>"), NOTE_MARK, " yuan.", text_box("Deposit 500"))
    + p("At most 10", r("5", RAISED), r("<w:tab/>"), "germs")
    + p("Page ", field("PAGE", "77"))
    + table(["Item", "Count", "Note"], ["Desk", "2", ""], ["Lamp", "4", "red"])
    + p("Signed")
    + HEADED,
    numbering=scheme(("decimal", "%1.")),
    footnotes=NOTE,
    header=p("No. HT-1"),
    first=p("No. HT-1"),
)


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def made(*runs):
    """A file from python-docx with one paragraph, whose every second run is bold."""
    document, output = docx.Document(), io.BytesIO()
    paragraph = document.add_paragraph(style="Quote")
    for index, text in enumerate(runs):
        paragraph.add_run(text).bold = index % 2 == 1
    document.save(output)
    return output.getvalue()


@pytest.mark.parametrize(
    ("old", "new", "pairs"),
    [
        ("1. Pay in 30", "1. Pay in 45", [("1. Pay in 30 days.", "1. Pay in 45 days.")]),
        ("## 1. Pay in 30", "## Pay in 45", [("1. Pay in 30 days.", "1. Pay in 45 days.")]),
        ("1. Pay in 30 days.", "1. Pay in 30 days.\n2. Insure it.", [("", "2. Insure it.")]),
        ("Pay in 30 days.", "Sign first.\nPay in 30 days.", [("", "1. Sign first.")]),
        ("Pay in 30 days.\n", "", [("1. Pay in 30 days.", "")]),
        ("Pay in 30 days.\nDeliver by May.", "Deliver by May.", [("1. Pay in 30 days.", "")]),
        (
            "days.\n2. Deliver",
            "weeks.\n2. Ship",
            [("1. Pay in 30 days.", "1. Pay in 30 weeks."), ("2. Deliver by May.", "2. Ship by May.")],
        ),
        ("95 yuan", "80 euros", [("The price is 95[^1] yuan.", "The price is 80[^1] euros.")]),
        ("95[^1] yuan", "80[^1] yuan", [("The price is 95[^1] yuan.", "The price is 80[^1] yuan.")]),
        ("10^5 germs", "10^6 cells", [("At most 10^5\tgerms", "At most 10^6\tcells")]),
        ("Before", "After", [("[^1]: Before tax.", "[^1]: After tax.")]),
        ("HT-1", "HT-2", [("No. HT-1", "No. HT-2")] * 2),
        ("| Desk | 2 |  |", "| Desk | 3 | oak |", [("| Desk | 2 | |", "| Desk | 3 | oak |")]),
        ("Lamp | 4", "Lamp | 5", [("| Lamp | 4 | red |", "| Lamp | 5 | red |")]),
        ("red", "", [("| Lamp | 4 | red |", "| Lamp | 4 | |")]),
        ("| Lamp | 4 | red |", "| Lamp | 4 | red |\n| Rug | 1 | |", [("", "| Rug | 1 | |")]),
        ("| Lamp | 4 | red |", "", [("| Lamp | 4 | red |", "")]),
    ],
)
def test_text_copied_from_the_reader_is_changed(old, new, pairs):
    assert edited(CONTRACT, old, new, False).pairs == pairs


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("Deliver by June.", "x", 'nearest paragraph is "2. Deliver by May."'),
        ("ay", "x", "occurs 3 times"),
        ("1. Pay", "4. Pay", "automatic numbers"),
        ("Page 77", "Page 78", "field"),
        ("| Desk | 2 |", "| Desk |", "number of cells"),
        ("days.\nDeliver", "days and deliver", "whole"),
        ("Signed", "Signed[^2]", "mark"),
        ("Signed", "\x00", "control character"),
        ("The price is 95[^1] yuan.", "", "holds a note"),
    ],
)
def test_a_refusal_says_what_to_do(old, new, advice):
    with pytest.raises(ToolError, match=advice):
        edited(CONTRACT, old, new, False)


def test_new_text_takes_the_format_of_what_it_replaces():
    data = edited(
        made("租金为", "3,0", "00元，", "按月", "支付"), "租金为3,000元，按月", "租金为4,000元，按季度", False
    ).data
    runs = docx.Document(io.BytesIO(data)).paragraphs[0].runs
    assert [run.text for run in runs] == ["租金为", "4,0", "00元，", "按季度", "支付"]


def test_a_split_paragraph_keeps_its_style_and_formats():
    data = edited(made("One. Two ", "bold", "."), "One. Two", "One.\nTwo", False).data
    first, second = docx.Document(io.BytesIO(data)).paragraphs
    assert first.text == "One."
    assert second.style.name == "Quote"
    assert [run.text for run in second.runs if run.bold] == ["bold"]


def test_every_occurrence_can_be_changed():
    assert edited(made("a c", "at, a cat"), "cat", "dog", True).pairs == [("a cat, a cat", "a dog, a dog")]


def test_other_members_stay_and_the_result_is_repeatable():
    data = edited(CONTRACT, "Before", "After", False).data
    before, after = members(CONTRACT), members(data)
    assert [name for name in before if before[name] != after[name]] == ["word/footnotes.xml"]
    assert edited(CONTRACT, "Before", "After", False).data == data


def test_both_copies_of_a_text_box_change():
    data = edited(CONTRACT, "500", "600", False).data
    assert members(data)["word/document.xml"].count(b"Deposit 600") == 2


@pytest.mark.parametrize("box", EMPTY_BOXES, ids=["symbol", "font", "private", "field", "control"])
def test_a_box_can_be_ticked(box):
    assert edited(word_file(p(box, "同意")), "☐同意", "☑同意", False).pairs == [("☐同意", "☑同意")]


def test_a_strict_file_stays_strict():
    data = edited(word_file(p("old"), is_strict=True), "old", "new", False).data
    assert b"purl.oclc.org/ooxml/wordprocessingml" in members(data)["word/document.xml"]


def test_a_protected_document_is_left_alone():
    data = word_file(p("old"), settings='<w:documentProtection w:edit="readOnly" w:enforcement="1"/>')
    with pytest.raises(ToolError, match="protected"):
        edited(data, "old", "new", False)


def test_a_match_does_not_run_over_a_space_between_words():
    assert edited(made("10 0 and 100"), "100", "200", True).pairs == [("10 0 and 100", "10 0 and 200")]


def test_paragraphs_match_only_if_they_are_neighbours():
    with pytest.raises(ToolError, match="not in the document"):
        edited(word_file(p("one") + p("x") + p("y") + p("two")), "one\ntwo", "1\n2", False)
