from pathlib import Path

import pytest
from PIL import Image

from longrein.core.errors import ToolError
from longrein.formats.document import Document
from longrein.formats.pdf import reading
from longrein.formats.pdf.pages import page_picture

LATIN = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
PICTURE = "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID ee> EI Q "


def song(encoding: str) -> str:
    ordering = "Identity" if encoding == "Identity-H" else "GB1"
    name = "Unknown" if encoding == "Identity-H" else "STSong-Light"
    return (
        f"<</Type/Font/Subtype/Type0/BaseFont/{name}/Encoding/{encoding}/DescendantFonts[<</Type/Font"
        f"/Subtype/CIDFontType0/BaseFont/{name}/CIDSystemInfo<</Registry(Adobe)/Ordering({ordering})/Supplement 2>>"
        f"/FontDescriptor<</Type/FontDescriptor/FontName/{name}/Flags 4>>/W[1 95 500]>>]>>"
    )


def at(x: float, y: float, text: str, size: float = 10) -> str:
    shown = f"/L {size} Tf ({text})" if text.isascii() else f"/C {size} Tf <{text.encode('utf-16-be').hex()}>"
    return f"BT {x} {y} Td {shown} Tj ET\n"


def stack(x: float, y: float, *lines: str) -> str:
    return "".join(at(x, y - 13 * index, line) for index, line in enumerate(lines))


def grid(xs: list[int], y: float, *rows: str) -> str:
    cells = [
        (x, y - 18 * index, cell) for index, row in enumerate(rows) for x, cell in zip(xs, row.split("|"), strict=True)
    ]
    return "".join(at(*cell) for cell in cells if cell[2])


def line(x0: float, y0: float, x1: float, y1: float) -> str:
    return f"{x0} {y0} m {x1} {y1} l S\n"


def write(
    folder: Path, *pages: str, notes: tuple[str, ...] = (), turn: int = 0, cmap: str = "UniGB-UCS2-H", trailer: str = ""
) -> Path:
    marks = " ".join(f"{3 + index} 0 R" for index in range(len(notes)))
    first = 3 + len(notes)
    kids = " ".join(f"{first + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[{marks}]/DA(/Helv 10 Tf 0 g)>>>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]/MediaBox[0 0 595 842]/Rotate {turn}>>",
        *(f"<</Type/Annot/F 4{note}>>" for note in notes),
    ]
    for content in pages:
        fonts = f"/Resources<</Font<</L{LATIN}/C{song(cmap)}>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{fonts}/Annots[{marks}]/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(content)}>>stream\n{content}\nendstream")
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    path = folder / "made.pdf"
    path.write_text(f"%PDF-1.7\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF")
    return path


def texts(document: Document) -> list[str]:
    return [block.text for block in document.blocks]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "has_extra", lambda extra: False)
    return lambda *pages, **options: reading.read(write(tmp_path, *pages, **options))


def test_each_block_has_its_page(read):
    document = read(at(72, 700, "One"), "", at(72, 700, "Three"))
    assert [block.page for block in document.blocks] == [1, 3]
    assert document.gaps == []


def test_chinese_lines_join_without_a_space(read):
    page = stack(72, 700, "承租人逾期三十日未付款的，押", "金不予退还。")
    assert texts(read(page)) == ["承租人逾期三十日未付款的，押金不予退还。"]


def test_a_split_word_is_whole_again(read):
    page = stack(72, 700, "The tenant returns all the keys to the land-", "lord on the last day.")
    assert texts(read(page)) == ["The tenant returns all the keys to the landlord on the last day."]


def test_clauses_stay_apart_and_name_their_place(read):
    page = stack(72, 700, "第十二条 押金的收取与退还办法", "12.1 押金为两个月的租金总额", "12.2 押金不计息。")
    assert [block.place for block in read(page).blocks] == ["clause 12", "clause 12.1", "clause 12.2"]


def test_headings_are_ranked_by_size(read):
    page = at(72, 760, "Lease", 20) + at(72, 730, "Rent", 14) + at(72, 700, "The rent is due every month.")
    assert [block.level for block in read(page).blocks] == [1, 2, 0]


@pytest.mark.parametrize("count", [2, 3])
def test_columns_are_read_one_after_another(read, count):
    columns = [[f"{name}方应当按时付款，逾期", "未付的，应当支付利息，", "并赔偿损失。"] for name in "甲乙丙"[:count]]
    page = "".join(stack(72 + 130 * index, 700, *lines) for index, lines in enumerate(columns))
    assert texts(read(page)) == ["".join(lines) for lines in columns]


def test_an_empty_cell_keeps_its_column_on_the_next_page_too(read):
    xs = [72, 150, 280, 360, 440]
    first = grid(xs, 700, "Date|Details|In|Out|Balance", "1 May|Pay|90.00||90.00")
    second = grid(xs, 700, "2 May|Tea||3.00|87.00", "3 May|Bus||2.00|85.00")
    rows = [block.cells for block in read(first, second).blocks]
    assert rows[1] == ("1 May", "Pay", "90.00", "", "90.00")
    assert rows[2] == ("2 May", "Tea", "", "3.00", "87.00")


def test_a_wrapped_cell_stays_in_its_row(read):
    xs = [72, 150, 300]
    page = grid(xs, 700, "Date|Details|Out", "1 May|Card payment to|3.00") + at(150, 670, "the bakery")
    page += grid(xs, 652, "2 May|Bus|2.00")
    assert texts(read(page))[1:] == ["| 1 May | Card payment to the bakery | 3.00 |", "| 2 May | Bus | 2.00 |"]


def test_columns_that_nearly_touch_stay_apart(read):
    page = grid([72, 97, 122], 700, "收入|支出|余额", "12.5||12.5", "|10.0|2.5")
    assert read(page).blocks[2].cells == ("", "10.0", "2.5")


def test_a_ruled_table_repeats_a_label_merged_downwards(read):
    page = "".join(line(70, y, 270, y) for y in (712, 694, 658)) + line(170, 676, 270, 676)
    page += "".join(line(x, 712, x, 658) for x in (70, 170, 270))
    page += grid([75, 175], 700, "Region|Sales", "North|10", "|20")
    assert texts(read(page)) == ["| Region | Sales |", "| North | 10 |", "| North | 20 |"]


def test_overprinted_text_is_read_once(read):
    page = (
        at(72, 700, "Total 1100") + "".join(at(72, y, "x") for y in range(100, 400, 40)) + at(72.4, 700, "Total 1100")
    )
    assert texts(read(page))[0] == "Total 1100"


def test_raised_and_lowered_text_is_marked(read):
    page = at(72, 700, "10") + at(83.2, 704, "5", 6) + at(92, 700, "H") + at(99.3, 698, "2", 6) + at(102.7, 700, "O")
    assert texts(read(page)) == ["10^5 H_2O"]


def test_a_line_through_text_strikes_it_and_one_under_it_does_not(read):
    page = at(72, 700, "80 95") + line(72, 703, 83, 703) + line(86, 699, 97, 699)
    assert texts(read(page)) == ["~~80~~ 95"]


@pytest.mark.parametrize("turn", [0, 90])
def test_text_on_its_side_is_read(read, turn):
    page = "0 1 -1 0 595 0 cm " + grid([72, 200, 300], 500, "Item|In|Out", "Tea||3")
    assert texts(read(page, turn=turn)) == ["| Item | In | Out |", "| Tea |  | 3 |"]


def test_vertical_writing_is_read_from_the_right(read):
    page = at(300, 700, "承租人逾期三十日未付款的押") + at(285, 700, "金不予退还")
    assert texts(read(page, cmap="UniGB-UCS2-V")) == ["承租人逾期三十日未付款的押金不予退还"]


def test_a_font_in_gbk_is_read(read):
    page = f"BT /C 10 Tf 72 700 Td <{'押金五百元'.encode('gbk').hex()}> Tj ET"
    assert texts(read(page, cmap="GBK-EUC-H")) == ["押金五百元"]


def test_form_values_stand_beside_their_labels(read):
    notes = (
        "/Subtype/Widget/FT/Tx/T(a)/V(731.20)/Rect[115 695 250 712]",
        "/Subtype/Widget/FT/Btn/T(b)/V/Yes/AS/Yes/Rect[72 648 82 658]",
        "/Subtype/Widget/FT/Btn/T(c)/V/Off/AS/Off/Rect[172 648 182 658]",
    )
    page = at(72, 700, "Amount:") + at(85, 650, "Agree") + at(185, 650, "Refuse")
    assert texts(read(page, notes=notes)) == ["Amount: 731.20", "☑ Agree ☐ Refuse"]


def test_drawn_boxes_are_ticked_or_empty(read):
    page = "72 699 9 9 re S 172 699 9 9 re S 173 703 m 176 700 l 180 707 l S " + at(85, 700, "Yes") + at(185, 700, "No")
    assert texts(read(page)) == ["☐ Yes ☑ No"]


def test_a_drawn_box_may_have_round_corners(read):
    sides = "2 0 m 7 0 l 8 0 9 1 9 2 c 9 7 l 9 8 8 9 7 9 c 2 9 l 1 9 0 8 0 7 c 0 2 l 0 1 1 0 2 0 c"
    page = f"q 1 0 0 1 72 699 cm {sides} S Q q 1 0 0 1 172 699 cm {sides} f Q 173 703 m 176 700 l 180 707 l S "
    assert texts(read(page + at(85, 700, "Yes") + at(185, 700, "No"))) == ["☐ Yes ☑ No"]


def test_a_comment_follows_its_paragraph(read):
    note = "/Subtype/Text/T(Mei)/Contents(Too high)/Rect[200 695 215 710]"
    page = at(72, 700, "Rent is 900.") + at(72, 600, "No pets.")
    assert texts(read(page, notes=(note,))) == ["Rent is 900. [comment by Mei: Too high]", "No pets."]


def test_without_ocr_scans_are_a_gap_even_with_a_page_number(read):
    (gap,) = read(PICTURE, PICTURE + at(290, 30, "2"), at(72, 700, "Typed")).gaps
    assert "pages 1-2" in gap
    assert "longrein[ocr]" in gap


def test_text_that_maps_to_no_characters_is_a_gap(read):
    document = read("BT /C 10 Tf 72 700 Td <004100420043> Tj ET", cmap="Identity-H")
    assert document.blocks == []
    assert "page 1" in document.gaps[0]


def test_a_password_is_named(read):
    lock = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"
    with pytest.raises(ToolError, match="password"):
        read("", trailer=lock)


def test_damage_is_named(tmp_path):
    (tmp_path / "bad.pdf").write_text("%PDF-1.4 and no more")
    with pytest.raises(ToolError, match="damaged"):
        reading.read(tmp_path / "bad.pdf")


def test_a_page_is_drawn_with_its_form_values(tmp_path):
    path = write(tmp_path, "", notes=("/Subtype/Widget/FT/Tx/T(a)/V(731.20)/Rect[115 695 250 712]",))
    page_picture(str(path), 1, str(tmp_path / "page"))
    with Image.open(tmp_path / "page") as picture:
        assert abs(picture.width - 1200) <= 1
        assert picture.convert("L").getextrema()[0] < 100


def test_a_page_beyond_the_last_is_refused(tmp_path):
    with pytest.raises(ToolError, match="no page 2"):
        page_picture(str(write(tmp_path, "")), 2, str(tmp_path / "page"))


def test_amounts_without_a_header_keep_their_columns(read):
    page = grid([72, 150, 280, 360], 700, "1 May|Pay|90.00|", "2 May|Tea||3.00")
    assert texts(read(page)) == ["| 1 May | Pay | 90.00 |  |", "| 2 May | Tea |  | 3.00 |"]


def test_cells_centred_beside_a_wrapped_one_share_its_row(read):
    page = grid([72, 180, 280], 700, "Time|Details|Out") + at(72, 680, "2024-05-01") + at(72, 668, "10:22:01")
    page += at(180, 674, "Tea") + at(280, 674, "3.00")
    assert texts(read(page))[1:] == ["| 2024-05-01 10:22:01 | Tea | 3.00 |"]
