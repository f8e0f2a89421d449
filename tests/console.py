"""What the console's tests share."""

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 375, "height": 700}, "locale": "zh-CN", "color_scheme": "dark", "has_touch": True}


def say(page, text):
    page.locator("textarea").fill(text)
    page.locator("textarea").press("Enter")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def dialog(page):
    return page.locator("dialog").last


def done(page, turns=1):
    expect(page.locator(".turns > .turn > footer .status").nth(turns - 1)).to_have_text("Done")


def text_file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def printed(browser, path, *pages):
    """A PDF with these pages of HTML."""
    page = browser.new_page()
    page.set_content("".join(f"<div style='break-after: page'>{each}</div>" for each in pages))
    page.pdf(path=path, margin=dict.fromkeys(("top", "left", "right"), "2cm"))
    page.close()


def add_user(api, name):
    return api.http.post("/v1/settings/users", json={"name": name}).json()["token"]
