import pytest
from pdf_files import at, write
from PIL import Image, ImageDraw, ImageFont

from longrein.core.errors import ToolError
from longrein.formats.pdf import ocr, reading
from longrein.formats.worker_client import Worker
from longrein.machine.extras import has_extra

needs_ocr = pytest.mark.skipif(not has_extra("ocr"), reason="needs the ocr extra")
ROWS = [("Item", "Received", "Spent"), ("Salary", "900.00", ""), ("Rent", "", "450.00")]


def statement() -> Image.Image:
    picture = Image.new("RGB", (700, 260), "white")
    for index, cells in enumerate(ROWS):
        for x, cell in zip((40, 260, 500), cells, strict=True):
            ImageDraw.Draw(picture).text((x, 50 + 55 * index), cell, "black", ImageFont.load_default(28))
    return picture


@needs_ocr
@pytest.mark.parametrize("degrees", [0, 3, 90, 180])
def test_a_table_is_read_however_the_paper_lay(tmp_path, degrees):
    statement().rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white").save(tmp_path / "a.png")
    blocks = ocr.read(tmp_path / "a.png").blocks
    assert [block.cells for block in blocks] == ROWS
    assert all(block.is_recognised for block in blocks)


@needs_ocr
def test_a_photo_is_turned_as_its_camera_says(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 2  # mirrored, which no turning would cure
    statement().transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(tmp_path / "a.jpg", exif=exif)
    assert [block.cells for block in ocr.read(tmp_path / "a.jpg").blocks] == ROWS


@needs_ocr
@pytest.mark.parametrize(("name", "read"), [("a.tiff", ocr.read), ("a.pdf", reading.read)])
def test_pages_beyond_the_limit_are_a_gap(tmp_path, monkeypatch, name, read):
    monkeypatch.setattr(ocr, "MOST_PAGES", 2)
    statement().save(tmp_path / name, save_all=True, append_images=[statement(), statement()])
    document = read(tmp_path / name)
    assert [block.page for block in document.blocks] == [1, 1, 1, 2, 2, 2]
    assert all(block.is_recognised for block in document.blocks)
    assert "Split the file" in document.gaps[0]


@needs_ocr
@pytest.mark.parametrize("size", [(300, 200), (1, 1)])
def test_a_picture_without_text_has_no_blocks(tmp_path, size):
    Image.new("RGB", size, "skyblue").save(tmp_path / "a.webp")
    assert ocr.read(tmp_path / "a.webp").blocks == []


@needs_ocr
def test_damage_is_named(tmp_path):
    (tmp_path / "a.png").write_text("no picture")
    with pytest.raises(ToolError, match="damaged"):
        ocr.read(tmp_path / "a.png")


def test_without_the_extra_the_install_command_is_given(tmp_path, monkeypatch):
    monkeypatch.setattr(ocr, "has_extra", lambda extra: False)
    with pytest.raises(ToolError, match=r"longrein\[ocr\]"):
        ocr.read(tmp_path / "a.png")


@needs_ocr
def test_a_typed_letter_is_no_table(tmp_path):
    picture, font = Image.new("RGB", (1150, 220), "white"), ImageFont.load_default(24)
    for row, text in enumerate(
        ["We are sorry to hear that your order came so", "late and will send you a new one at our cost."]
    ):
        for column, letter in enumerate(text):
            spot = (50 + 16 * column + 12 * text[:column].count(" "), 80 + 32 * row)
            ImageDraw.Draw(picture).text(spot, letter, "black", font, anchor="ms")
    picture.save(tmp_path / "a.png")
    blocks = ocr.read(tmp_path / "a.png").blocks
    assert "your order" in blocks[0].text
    assert not any(block.cells for block in blocks)


@needs_ocr
def test_a_scanners_poor_text_gives_way_to_the_picture(tmp_path):
    pixels = statement().convert("L").tobytes().hex()
    scan = f"q 595 0 0 221 0 600 cm BI /W 700 /H 260 /BPC 8 /CS /G /F /AHx ID {pixels}> EI Q 3 Tr "
    document = reading.read(write(tmp_path, scan + at(40, 760, "Item Rece1ved Sp0nt SaIary 9OO.OO Re~nt 45O.0O")))
    assert [block.cells for block in document.blocks] == ROWS


@needs_ocr
@pytest.mark.parametrize("tool", ["files_search", "docs_search"])
def test_a_scan_is_searched_after_the_files_that_are_quick_to_read(use, workspace, monkeypatch, tool):
    statement().save(workspace / "a.pdf")
    write(workspace, at(72, 700, "Salary is paid monthly."))
    finished, call = [], Worker.call

    def watched(worker, function, **arguments):
        finished.append(call(worker, function, **arguments))
        return finished[-1]

    monkeypatch.setattr(Worker, "call", watched)
    found = str(use(tool, query="salary"))
    assert finished == [False, True, True]
    assert "a.pdf" in found
    assert "made.pdf" in found
