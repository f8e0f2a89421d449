"""Files in the console: keeping them in order, looking at them, and finding an answer's words in them."""

import io

import pytest
from console import dialog, done, press, printed, say, text_file
from office_files import word_file
from openpyxl import Workbook
from openpyxl.styles import Font, PatternFill
from PIL import Image
from playwright.sync_api import expect
from scripted_server import call


def tree(root):
    return {each.relative_to(root).as_posix(): each.read_text() for each in root.rglob("*") if each.is_file()}


def names(page):
    return page.locator(".listing .about > button")


def test_a_folder_is_uploaded_whole_and_a_second_upload_of_a_name_loses_nothing(page, workspace, tmp_path):
    (folder := tmp_path / "workspace/三月").mkdir(parents=True)
    (folder / "《年度》报告.txt").write_text("First")
    (folder.parent / "“a”").write_text("Quoted")
    (folder.parent / "id_rsa").write_text("Not wanted")
    press(page, "Files")
    page.locator("input[webkitdirectory]").set_input_files(folder.parent)
    expect(page.locator(".chip.failed")).to_contain_text("workspace/id_rsa was not uploaded")
    press(page, "workspace")
    press(page, "三月")
    expect(names(page)).to_have_text(["《年度》报告.txt"])
    page.locator(".page input[type=file]").first.set_input_files(text_file("《年度》报告.txt", "Second"))
    expect(page.locator(".toast")).to_contain_text("both are kept")
    assert tree(workspace / "workspace") == {
        "“a”": "Quoted",
        "三月/《年度》报告.txt": "First",
        "三月/《年度》报告-2.txt": "Second",
    }


def test_files_are_renamed_moved_and_deleted_and_each_can_be_undone(visit, serve, workspace, monkeypatch):
    monkeypatch.setenv("LONGREIN_PRIVATE", "*.ledger")
    for name in ("a.txt", "b.txt", "pay.ledger"):
        (workspace / name).write_text(name)
    page = visit(serve("--deny", "files_remove", "--tools", "calculate"))
    press(page, "Files")
    press(page, "New folder")
    page.keyboard.type("合同\n")
    press(page, "Rename a.txt")
    page.keyboard.type("b\n")
    expect(dialog(page).get_by_role("alert")).to_contain_text("b.txt is taken")
    dialog(page).get_by_label("Name").fill("《c》")
    press(page, "Save")
    for name in ("《c》", "b.txt"):
        page.get_by_label(f"Select {name}").check()
    press(page, "Move")
    press(dialog(page), "合同")
    expect(dialog(page).locator("[aria-current]")).to_have_text("合同")
    press(page, "Move here")
    expect(names(page)).to_have_text(["合同", "pay.ledger"])
    kept = {"合同/《c》": "a.txt", "合同/b.txt": "b.txt", "pay.ledger": "pay.ledger"}
    assert tree(workspace) == kept
    press(page, "Delete pay.ledger")
    expect(page.locator(".toast")).to_contain_text("Deleted pay.ledger")
    press(page, "Undo")
    expect(page.locator(".toast")).to_have_text("Undone")
    press(page, "Delete 合同")
    expect(names(page)).to_have_text(["pay.ledger"])
    page.reload()
    press(page, "Moved and deleted")
    press(dialog(page).locator(".rows > div", has_text="Deleted 合同"), "Undo")
    expect(dialog(page).locator(".rows > div")).to_have_count(2)
    assert tree(workspace) == kept
    press(page, "Empty this list")
    press(dialog(page), "Delete")
    expect(dialog(page)).to_contain_text("Nothing that you moved or deleted")
    page.keyboard.press("Escape")
    page.get_by_label("Find a file by name").fill("B.T")
    expect(names(page)).to_have_text(["合同/b.txt"])
    expect(page.locator("nav a")).to_have_count(0)


@pytest.mark.parametrize(("name", "is_wide"), [("letter.docx", False), ("deck.pptx", True), ("letter.pdf", False)])
def test_a_file_that_a_run_made_is_linked_and_looks_like_the_document(page, server, office, name, is_wide):
    server.script(call("files_write", path=name, content="# 周报\n\n## Sales\n\n- Up in Leeds"), "It is ready.")
    say(page, "Write it")
    press(page.locator(".cited"), name)
    picture = dialog(page).locator(".sheet-of-paper img").first
    expect(picture).to_have_js_property("complete", True)
    drawn = Image.open(io.BytesIO(picture.screenshot())).convert("L")
    assert (drawn.width > drawn.height, drawn.getextrema()[0] < 100) == (is_wide, True)
    with page.expect_download() as download:
        press(page, "Download")
    assert download.value.suggested_filename == name
    assert page.locator(".changed, .notice").count() == 0


def test_without_libreoffice_slides_are_shown_as_text_with_the_cause(no_office, page, server):
    server.script(call("files_write", path="deck.pptx", content="# Plan\n\n## Sales\n\n- Up in Leeds"), "Ready.")
    say(page, "Write it")
    press(page.locator(".cited"), "deck.pptx")
    expect(page.locator(".preview")).to_contain_text("Cannot show deck.pptx: that takes LibreOffice.")
    expect(page.locator(".preview")).to_contain_text("Up in Leeds")


def test_a_workbook_looks_like_one(page, workspace):
    book = Workbook()
    for row in (["三月销售"], ["Leeds", 1200.5, 0.25]):
        book.active.append(row)
    book.active.merge_cells("A1:C1")
    book.active["A1"].font, book.active["A1"].fill = Font(bold=True), PatternFill("solid", fgColor="1F4E79")
    book.active["B2"].number_format, book.active["C2"].number_format = "#,##0.00", "0%"
    book.create_sheet("Notes")["B2"] = "<b>Late</b>"
    book.save(workspace / "sales.xlsx")
    press(page, "Files")
    press(page, "sales.xlsx")
    cells = page.locator(".sheet tbody td")
    expect(cells).to_have_text(["三月销售", "Leeds", "1,200.50", "25%"])
    expect(cells.first).to_have_attribute("colspan", "3")
    expect(cells.first).to_have_css("background-color", "rgb(31, 78, 121)")
    press(dialog(page), "Notes")
    expect(cells).to_have_text(["", "", "", "<b>Late</b>"])


FILLER = "".join(f"<p>The tenant keeps room {name} in good order at all times.</p>" for name in "ABCDEFGH")


def marked_place(page, number):
    """How far down its page the first mark is."""
    paper = dialog(page).locator(f".sheet-of-paper[data-page='{number}']")
    expect(paper.locator(".marked").first).to_be_in_viewport()
    expect(paper.locator("img")).to_have_js_property("complete", True)
    return max(mark.evaluate("mark => parseFloat(mark.style.top)") for mark in paper.locator(".marked").all())


@pytest.mark.parametrize("way", ["search", "read", "attach"])
def test_a_citation_opens_its_page_with_the_words_marked(page, server, workspace, browser, way):
    printed(browser, workspace / "lease.pdf", "Welcome.", f"<p>The deposit is 9600 euros.</p>{FILLER}", FILLER)
    steps = {"search": [call("docs_search", query="deposit")], "read": [call("files_read", path="lease.pdf")]}
    server.script(*steps.get(way, []), "The deposit is 9600 euros.")
    if way == "attach":
        page.locator(".composer input").set_input_files(workspace / "lease.pdf")
    say(page, "How much is the deposit?")
    press(page.locator(".cited"), "lease.pdf · page 2")
    expect(dialog(page).locator(".passage mark")).to_have_text("The deposit is 9600 euros.")
    assert 5 < marked_place(page, 2) < 12
    page.keyboard.press("Escape")
    if way != "attach":
        press(page, "9600")
        expect(dialog(page).locator(".passage mark")).to_have_text("9600")
        assert 5 < marked_place(page, 2) < 12


def test_a_citation_of_a_word_file_finds_its_page(page, server, workspace, office):
    word_file(
        workspace / "合同.docx",
        *(f"第{number}项：乙方应当按时交付货物。" for number in range(50)),
        "违约金为每日千分之五。",
    )
    server.script(call("docs_search", query="违约金"), "违约金为每日千分之五。")
    say(page, "违约金是多少？")
    page.locator(".cited .source").first.click()
    assert marked_place(page, 2) > 0


def test_a_file_that_has_changed_since_its_turn_is_marked(page, server, workspace):
    (workspace / "rules.txt").write_text("The deposit is 9600 euros.")
    server.script(
        call("files_read", path="rules.txt"), call("files_write", path="note.md", content="Pay."), "It is 9600."
    )
    say(page, "Note the deposit")
    done(page)
    (workspace / "rules.txt").write_text("The deposit is 100 euros.")
    (workspace / "note.md").unlink()
    page.locator(".cited .source").click()
    expect(dialog(page).locator(".notice")).to_contain_text("has changed since")
    expect(dialog(page).locator(".passage")).to_have_text("The deposit is 9600 euros.")
    page.reload()
    expect(page.locator(".cited .changed")).to_have_text(["moved or deleted", "changed since"])
