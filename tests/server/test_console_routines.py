"""Routines in the console, and what waits for the user."""

import datetime

from console import dialog, done, press
from playwright.sync_api import expect
from scripted_server import call
from stand_ins import Http


def test_a_routine_is_made_run_changed_paused_and_deleted(visit, serve, server):
    received = []
    hook = Http(lambda path, query, body, headers: received.append(body) or {})
    server.script("Sales were **up**.")
    page = visit(serve(), timezone_id="Asia/Shanghai")
    press(page, "Routines")
    press(page, "New routine")
    page.get_by_label("Name", exact=True).fill("周报 一")
    page.get_by_label("What is to be done?").fill("Sum up last week")
    page.get_by_label("Day of the week").select_option("Friday")
    page.get_by_label("Time", exact=True).fill("17:30")
    expect(dialog(page).get_by_role("status")).to_contain_text("Next: Fri")
    page.get_by_label("Goes to").fill("nowhere")
    press(page, "Save")
    expect(dialog(page).get_by_role("alert")).not_to_be_empty()
    page.get_by_label("Goes to").fill(f"{hook.url}/in/the-secret-part")
    press(page, "Save")
    expect(page.locator(".card dd")).to_contain_text(["Every Friday at 17:30", "Fri", "Webhook (127.0.0.1)"])
    press(page, "Run now")
    expect(page.locator(".firings li")).to_contain_text("DoneSales were up.Delivered to Webhook (127.0.0.1)")
    assert len(received) == 1

    press(page, "Change 周报-一")
    assert "secret-part" not in page.content()
    page.get_by_label("How often").select_option("Every month")
    page.get_by_label("Day of the month").select_option("the last day")
    press(page, "Save")
    press(page, "Pause")
    expect(page.locator(".card dd")).to_have_text(
        ["On the last day of each month at 17:30", "Paused", "Webhook (127.0.0.1)"]
    )
    [routine] = page.api.http.get("/v1/routines").json()
    assert (routine["settings"]["cron"], routine["settings"]["zone"]) == ("30 17 L * *", "Asia/Shanghai")
    page.locator(".firings a").click()
    expect(page.locator(".answer")).to_have_text("Sales were up.")
    page.go_back()
    press(page, "Delete 周报-一")
    press(dialog(page), "Delete")
    expect(page.get_by_text("No routines yet")).to_be_visible()
    hook.close()


def test_a_scheduled_run_that_waits_shows_on_every_page(page, server, cli):
    server.script(call("shell_run", command="true", outside=True), "Tidied.")
    assert "warning" not in cli("schedule", "add", "tidy", "@every 1s", "Tidy up").err
    for name in ("New chat", "Files", "Extraction", "Notes", "Usage", "Settings", "Routines"):
        press(page, name)
        expect(page.locator(".attention a")).to_contain_text("Needs your approval")
    press(page, "Pause")
    page.locator(".attention a", has_text="Routine tidy").click()
    press(page, "Approve")
    done(page)
    expect(page.locator(".attention a")).to_have_count(0)


def test_a_schedule_added_where_no_service_runs_says_where_one_does(page, cli, workspace, tmp_path):
    (other := tmp_path / "other").mkdir()
    at = f"@at {datetime.date.today() + datetime.timedelta(2)} 09:00"
    warning = cli("schedule", "add", "once", at, "Greet", "-w", str(other)).err
    assert f"No service is running in {other}" in warning
    assert f"add it with -w {workspace}" in warning
    cli("schedule", "add", "once", at, "Greet", "-w", str(workspace))
    press(page, "Routines")
    expect(page.locator(".card dd").first).to_contain_text("Once, on")
