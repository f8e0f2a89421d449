"""Tracked changes and comments, and what an edit must respect in a Word file."""

import io
import random
import re
import zipfile
from itertools import chain, pairwise
from pathlib import Path

import docx
import pytest
from word_files import field, p, r, resolved, table, word_file

from longrein import ToolError
from longrein.formats.word.editing import edited
from longrein.formats.word.package import Package
from longrein.formats.word.redline import redline
from longrein.formats.word.tracking import accept_all

WORDS = [
    "pay ",
    "the fee ",
    "within ",
    "30 ",
    "1,200.50 ",
    "days ",
    "甲方",
    "应当",
    "支付",
    "违约金，",
    "二〇二七年",
    "a\tb ",
]
THEIRS = '<w:ins w:id="1" w:author="Seller" w:date="2026-12-01T00:00:00Z">{}</w:ins>'


def xml_of(data, part="word/document.xml"):
    return zipfile.ZipFile(io.BytesIO(data)).read(part).decode()


def sentence(chance):
    return "".join(chance.choices(WORDS, k=chance.randint(1, 7))).strip()


def reworded(chance, text):
    cut = sorted(chance.choices(range(len(text) + 1), k=2))
    return (text[: cut[0]] + chance.choice(["", *WORDS]) + text[cut[1] :]).strip() or "x"


def paragraph(chance, text):
    """In runs that end anywhere, some of them bold or in a link."""
    cuts, runs = sorted({0, len(text), *chance.choices(range(len(text) + 1), k=3)}), []
    for start, stop in pairwise(cuts):
        for part in filter(None, re.split("(\t)", text[start:stop])):
            run = r("<w:tab/>" if part == "\t" else part, chance.choice(["", "<w:b/>"]))
            runs.append(f'<w:hyperlink w:anchor="top">{run}</w:hyperlink>' if chance.random() < 0.1 else run)
    return p(*runs)


def built(chance, blocks):
    made = (paragraph(chance, each) if isinstance(each, str) else table(*each) for each in blocks)
    return word_file("".join(made))


def flat(blocks):
    return [text for each in blocks for text in ([each] if isinstance(each, str) else chain(*each))]


def changed_list(chance, items, fresh, change):
    kept = [change(each) if chance.random() < 0.4 else each for each in items if chance.random() > 0.2]
    for _ in range(chance.randint(0 if kept else 1, 2)):
        kept.insert(chance.randint(0, len(kept)), fresh())
    return kept


@pytest.mark.parametrize("seed", range(150))
def test_rejecting_an_edit_gives_the_old_text_and_accepting_it_the_new(seed):
    chance = random.Random(seed)
    original = texts = [f"§{number} {sentence(chance)}" for number in range(5)]
    data = built(chance, texts)
    start = chance.randrange(len(texts))
    stop = chance.randint(start + 1, len(texts))
    lines = changed_list(chance, texts[start:stop], lambda: sentence(chance), lambda each: reworded(chance, each))
    lines = [line.replace("\t", "-") if line not in texts else line for line in lines]
    if lines == texts[start:stop]:
        lines.append("more")
    data = edited(data, "\n".join(texts[start:stop]), "\n".join(lines), False, "Li", True, "why" * (seed % 2)).data
    wanted = [*texts[:start], *lines, *texts[stop:]]
    assert resolved(data, accept=False) == original
    assert [each.split() for each in resolved(data, accept=True)] == [each.split() for each in wanted]
    package = Package(data)
    accept_all(package)
    assert resolved(package.saved(), accept=False) == resolved(data, accept=True)


@pytest.mark.parametrize("seed", range(150))
def test_rejecting_a_comparison_gives_the_old_text_and_accepting_it_the_new(seed):
    chance = random.Random(seed)

    def row():
        return [sentence(chance).replace("\t", "-") for _ in range(2)]

    def block():
        return sentence(chance) if chance.random() < 0.8 else [row() for _ in range(chance.randint(1, 3))]

    def change(each):
        if isinstance(each, str):
            return reworded(chance, each)
        return changed_list(chance, each, row, lambda cells: [cells[0], reworded(chance, cells[1])])

    old = [block() for _ in range(chance.randint(1, 7))]
    new = changed_list(chance, old, block, change)
    old, new = ([*each, *([sentence(chance)] * isinstance(each[-1], list))] for each in (old, new))
    marked, unplaced = redline(Package(built(chance, old)), Package(built(chance, new)), "Li")
    assert not unplaced
    assert resolved(marked, accept=False) == flat(old)
    assert resolved(marked, accept=True) == flat(new)


def test_a_figure_is_replaced_whole_with_a_comment_around_it(office):
    data = word_file(p("Pay ", r("72,900", "<w:b/>"), " within 30 days.") + table(["Paper", "35"]) + p("End."))
    data = edited(data, "72,900", "72,500", False, "李娜", comment="As agreed\n见邮件").data
    data = edited(data, "| Paper | 35 |", "| Paper | 35 |\n| Toner | 80 |", False, "李娜", track=True).data
    done = edited(data, "30 days", "30 days", False, "李娜", comment="Too short?")
    assert done.pairs[0][1] == (
        "Pay [deleted: 72,900][inserted: 72,500][comment by 李娜: As agreed 见邮件] "
        "within 30 days[comment by 李娜: Too short?]."
    )
    assert [each.author for each in docx.Document(io.BytesIO(done.data)).comments] == ["李娜", "李娜"]
    Path("a.docx").write_bytes(done.data)
    [seen] = (each.read_text() for each in office("fodt", "a.docx"))
    assert (seen.count("<text:deletion>"), seen.count("<office:annotation ")) == (1, 2)
    assert "<dc:creator>李娜</dc:creator>" in seen


def test_another_persons_proposal_stays_theirs():
    data = word_file(p("Pay within ", THEIRS.format(r("15 working")), " days."))
    done = edited(data, "15", "45", False, "Buyer")
    assert done.is_tracked
    assert not re.search('w:author="Seller"[^>]*>(?:(?!</w:ins>).)*45', xml_of(done.data))
    assert resolved(done.data, accept=True) == ["Pay within 45 working days."]
    again = edited(done.data, "45", "40", False, "Buyer").data
    assert "45" not in re.sub("<[^>]*>", "", xml_of(again))
    assert not edited(data, "Pay", "Remit", False, "Buyer").is_tracked


@pytest.mark.parametrize(
    "setting", ["<w:trackRevisions/>", '<w:documentProtection w:edit="trackedChanges" w:enforcement="1"/>']
)
def test_a_document_that_tracks_changes_tracks_this_one(setting):
    done = edited(word_file(p("Pay within 60 days."), settings=setting), "60", "30", False, "Li")
    assert resolved(done.data, accept=False) == ["Pay within 60 days."]


def test_a_protected_form_takes_only_its_fields():
    protection = '<w:documentProtection w:edit="forms" w:enforcement="1"/>'
    data = word_file(p("Name: ", field("FORMTEXT", "nobody")), settings=protection)
    assert edited(data, "nobody", "Ann", False).pairs == [("Name: nobody", "Name: Ann")]
    with pytest.raises(ToolError, match="protected form"):
        edited(data, "Name", "Firm", False)
    locked = (
        f'<w:sdt><w:sdtPr><w:lock w:val="sdtContentLocked"/></w:sdtPr><w:sdtContent>{r("Fixed")}</w:sdtContent></w:sdt>'
    )
    with pytest.raises(ToolError, match="is locked"):
        edited(word_file(p(locked)), "Fixed", "Loose", False)


@pytest.mark.parametrize("track", [False, True])
def test_a_cross_reference_follows_its_source_and_cannot_be_changed_alone(track):
    source = f'<w:bookmarkStart w:id="0" w:name="price"/>{r("950")}<w:bookmarkEnd w:id="0"/>'
    data = word_file(p("The price is ", source, ".") + p("Pay ", field(r"REF price \h", "950"), " now."))
    done = edited(data, "is 950", "is 990", False, "Li", track).data
    assert resolved(done, accept=True) == ["The price is 990.", "Pay 990 now."]
    with pytest.raises(ToolError, match="a field that Word fills in"):
        edited(data, "Pay 950", "Pay 990", False)


@pytest.mark.parametrize("track", [False, True])
@pytest.mark.parametrize("as_field", [False, True])
def test_a_link_that_shows_its_address_leads_to_the_new_one(track, as_field):
    shown = "orders@example.com"
    link = (
        field(f'HYPERLINK "mailto:{shown}"', shown)
        if as_field
        else f'<w:hyperlink r:id="rId1">{r(shown)}</w:hyperlink>'
    )
    package = Package(word_file(p("Write to ", link, ".")))
    if not as_field:
        package.link(package.main, "hyperlink", f"mailto:{shown}", is_external=True)
    done = edited(package.saved(), "orders@", "billing@", False, "Li", track).data
    targets = xml_of(done) + xml_of(done, "word/_rels/document.xml.rels")
    assert resolved(done, accept=True) == ["Write to billing@example.com."]
    assert "mailto:billing@example.com" in targets
    assert (f"mailto:{shown}" in targets) == track
