"""Extraction in the console."""

import threading

from clerk import clerk, invoices
from console import dialog, press
from openpyxl import load_workbook
from playwright.sync_api import expect
from scripted_server import error

from longrein.store.log import SqlStore

COLUMNS = [{"name": "seller"}, {"name": "fee", "kind": "number"}]


def cells(page, column):
    return page.locator(f".long-table td:nth-child({column})")


def filled(page):
    expect(page.locator(".progress")).to_have_text("Done")


def opened(page):
    grid = page.api.http.post("/v1/grids", json={"folder": "in", "columns": COLUMNS}).json()["id"]
    page.goto(f"{page.api.url}/#grids={grid}")
    filled(page)
    return grid


def test_rows_fill_and_a_correction_outlasts_a_second_run_and_is_in_the_download(page, server, workspace):
    invoices(workspace / "in", 3, start=8)
    seen = threading.Event()
    server.script(then=lambda body: ("Firm 10" not in str(body) or seen.wait(60)) and clerk(body))
    press(page, "Extraction")
    press(page, "New grid")
    press(dialog(page), "in")
    expect(dialog(page)).to_contain_text("3 files")
    page.get_by_label("Column", exact=True).fill("fee")
    page.get_by_label("Type").select_option("number")
    press(page, "Fill the grid")
    expect(cells(page, 1)).to_have_text(["8.txt", "9.txt", "10.txt"])
    expect(cells(page, 2)).to_have_text(["800.50", "900.50", ""])
    expect(page.locator(".progress")).to_contain_text("2 of 3")
    cells(page, 2).first.click()
    expect(dialog(page).locator(".passage mark")).to_have_text("800.50")
    dialog(page).get_by_label("fee").fill("1,2,3")
    press(page, "Save")
    expect(dialog(page).get_by_role("alert")).to_contain_text("does not fit the column fee")
    dialog(page).get_by_label("fee").fill("１,250")
    press(page, "Save")
    seen.set()
    filled(page)

    invoices(workspace / "in", 1, start=11)
    (workspace / "in/9.txt").unlink()
    press(page, "Add a column")
    page.get_by_label("Column", exact=True).fill("seller")
    press(page, "Fill the grid")
    expect(cells(page, 3)).to_have_text(["Firm 8", "Firm 10", "Firm 11"])
    filled(page)
    asked = len(server.requests)
    with page.expect_response("**/runs"):
        press(page, "Run again")
    page.reload()
    filled(page)
    expect(cells(page, 2)).to_have_text(["1250", "1000.50", "1100.50"])
    assert len(server.requests) == asked
    with page.expect_download() as download:
        press(page, "Excel")
    with download.value.path().open("rb") as file:
        assert list(load_workbook(file)["Table"].values)[:3] == [
            ("file", "fee", "seller", "notes"),
            ("in/8.txt", 1250, "Firm 8", "fee: Corrected by hand."),
            ("in/10.txt", 1000.5, "Firm 10", None),
        ]
    cells(page, 2).first.click()
    press(page, "Take my correction back")
    expect(cells(page, 2).first).to_have_text("800.50")
    expect(page.locator("nav a")).to_have_count(0)


def test_rows_are_sorted_and_filtered_and_kept_when_the_model_is_down(page, server, workspace):
    invoices(workspace / "in", 2, start=9)
    (workspace / "in/memo.txt").write_text("seller: Acme")
    server.script(then=clerk)
    opened(page)
    for wanted in (["900.50", "1000.50", ""], ["1000.50", "900.50", ""]):
        press(page, "fee")
        expect(cells(page, 3)).to_have_text(wanted)
    page.get_by_label("Only empty or doubtful").check()
    expect(cells(page, 1)).to_have_text(["memo.txt"])
    page.get_by_label("Only empty or doubtful").uncheck()
    page.get_by_label("Filter the rows").fill("firm 9")
    expect(cells(page, 1)).to_have_text(["9.txt"])
    server.script(then=error(401, "No such key."))
    (workspace / "in/9.txt").write_text("seller: Firm 9\nfee: 5")
    press(page, "Run again")
    expect(page.locator(".progress")).to_contain_text("Failed")
    expect(cells(page, 1)).to_have_attribute("data-state", "doubtful")
    expect(cells(page, 3)).to_have_text(["900.50"])


def test_ten_thousand_rows_are_worked_by_keyboard_with_few_in_the_page(page, server, workspace, tmp_path):
    invoices(workspace / "in", 1, start=9999)
    server.script(then=clerk)
    grid, store = opened(page), SqlStore(tmp_path / "home/longrein.db")
    store.grids.list_files(grid, [f"in/{number}.txt" for number in range(10_000)], "")
    page.reload()
    expect(page.get_by_role("grid")).to_have_attribute("aria-rowcount", "10001")
    page.get_by_role("grid").focus()
    for key in ("End", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(dialog(page).get_by_label("seller")).to_be_focused()
    page.keyboard.press("Control+a")
    page.keyboard.type("Acme\n")
    expect(page.locator("#current-cell")).to_have_text("Acme")
    expect(page.locator("#current-cell")).to_be_in_viewport()
    expect(page.get_by_role("grid")).to_be_focused()
    assert page.locator(".long-table tr").count() < 50
