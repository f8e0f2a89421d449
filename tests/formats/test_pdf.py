import pytest
from pdf_files import PICTURE, at, grid, line, stack, texts, write
from PIL import Image

from longrein.core.errors import ToolError
from longrein.formats.pdf import reading
from longrein.formats.pdf.direction import in_reading_order
from longrein.formats.pdf.garbage import is_garbage
from longrein.formats.pdf.pages import page_picture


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


def ruled(xs, ys):
    return "".join([*(line(xs[0], y, xs[-1], y) for y in ys), *(line(x, ys[0], x, ys[-1]) for x in xs)])


@pytest.mark.parametrize(
    "pieces", [("1,250,300.", "50"), ("1,250,300", ".50"), ("1,250,3", "00.50"), ("1,250,300.5", "0")]
)
def test_an_amount_that_wraps_in_its_cell_is_one_amount(read, pieces):
    page = (
        ruled([70, 170, 232], [712, 694, 660]) + grid([75, 175], 700, "Item|Cost", "Crane|") + stack(175, 682, *pieces)
    )
    assert read(page).blocks[1].cells == ("Crane", "1,250,300.50")


def test_labels_with_no_rules_between_them_stay_on_their_own_rows(read):
    page = ruled([70, 170, 270], [712, 694, 640]) + line(170, 676, 270, 676) + line(170, 658, 270, 658)
    page += grid([75, 175], 700, "Item|Cost", "Pay|10", "Rent|20", "Fuel|30")
    assert texts(read(page))[1:] == ["| Pay | 10 |", "| Rent | 20 |", "| Fuel | 30 |"]


def test_a_header_that_stands_apart_keeps_its_columns_beside_serial_numbers(read):
    page = grid([110, 300, 400], 740, "Depot|Pay|Fuel") + grid([72, 100, 300, 400], 695, "1.|Hull|40|7", "2.|York|30|9")
    assert [block.cells for block in read(page).blocks][:2] == [("", "Depot", "Pay", "Fuel"), ("1.", "Hull", "40", "7")]


FEE = at(72, 700, "The fee is 900.")


@pytest.mark.parametrize(
    "unseen",
    [
        "q 1 g " + at(72, 680, "It is 100.") + "Q ",
        "q 3 Tr " + at(72, 680, "It is 100.") + "Q ",
        "q /None gs " + at(72, 680, "It is 100.") + "Q ",
        at(72, 680, "It is 100.") + "70 676 90 14 re f ",
        "70 676 90 14 re f " + at(72, 680, "It is 100."),
        at(72, 680, "It is 100.") + "q 90 0 0 14 70 676 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID ff> EI Q ",
        at(700, 680, "It is 100."),
    ],
)
def test_text_that_nobody_can_see_is_left_out_and_that_is_said(read, unseen):
    document = read(unseen + FEE)
    assert texts(document) == ["The fee is 900."]
    assert document.gaps == ["Text that is covered or invisible on page 1 was left out."]


@pytest.mark.parametrize(
    "page",
    [
        "60 690 200 24 re f 1 g " + FEE,
        PICTURE + "1 g " + FEE + at(72, 400, "x" * 50),
        FEE + "/Half gs 1 1 0 rg 60 690 200 24 re f",
        FEE + "0 0 20 20 re W n 1 g 0 0 595 842 re f",
        FEE + "60 690 200 24 re 62 692 196 20 re f*",
        "1 g 1 Tr " + FEE,
    ],
)
def test_text_on_a_dark_ground_or_under_a_highlight_is_seen(read, page):
    assert texts(read(page))[0] == "The fee is 900."


@pytest.mark.parametrize("old", [at(72, 700, "Fee 86000 net"), at(72, 700, "Fee") + at(92, 700, "86000 net")])
def test_a_figure_that_was_painted_over_gives_way_to_the_new_one(read, old):
    assert texts(read(old + "q 1 g 91 696 30 14 re f Q " + at(92, 700, "79000"))) == ["Fee 79000 net"]


@pytest.mark.parametrize("paint", ["0.8 g", "/Half gs 1 0 0 rg", "0.7 0.7 -0.7 0.7 500 100 cm"])
def test_a_watermark_stays_out_of_the_table_and_is_named_once(read, paint):
    pages = [
        grid([72, 200], 700, "Item|Cost", f"{each}|3", "Tea|4") + f"{paint} " + at(180, 670, "DRAFT", 30)
        for each in "AB"
    ]
    rows = ["| Item | Cost |", "| A | 3 |", "| Tea | 4 |", "| B | 3 |", "| Tea | 4 |"]
    assert texts(read(*pages)) == [*rows, "[watermark: DRAFT]"]


@pytest.mark.parametrize(
    ("printed", "meant"),
    [
        ("ח״ש 4,800 תוריכש", "שכירות 4,800 ש״ח"),
        ("The word for rent is תוריכש ימד today", "The word for rent is דמי שכירות today"),
        ("(Acme Ltd) תרבח םע הזוחה", "החוזה עם חברת (Acme Ltd)"),
        ("\ufeaa\ufed8\ufecb", "عقد"),
    ],
)
def test_text_that_runs_from_right_to_left_is_in_the_order_of_reading(printed, meant):
    assert in_reading_order(printed) == meant


LEASE = "The tenant pays for water and power at the end of each month, and either side may end the lease in writing."


@pytest.mark.parametrize(
    ("text", "is_scanned", "is_garbled"),
    [
        (LEASE, True, False),
        ("承租人應於每月底前繳納水電費用，雙方均得以書面通知終止租約。", False, False),
        (
            "Strč prst skrz krk, řekl nájemce, a zaplatil vodu i elektřinu vždy na konci každého měsíce převodem",
            False,
            False,
        ),
        ("".join(chr(ord(each) + 3) if each.isalpha() else each for each in LEASE), False, True),
        ("".join(chr(0x7280 + ord(each) % 26) for each in LEASE[:30]) + "应符合下列规定", False, True),
        ("承租人应于每月底前缴纳水电费用，双方均可书面通知".encode("gbk").decode("latin-1"), False, True),
        ("Tlie ten狂nt pays f0r water and p0wer at the end of each m0nth, in fuII.", True, True),
    ],
)
def test_a_garbled_text_is_told_from_a_sound_one(text, is_scanned, is_garbled):
    assert is_garbage(text, is_scanned) == is_garbled
