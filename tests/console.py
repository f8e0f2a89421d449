"""What the console's tests share."""

PHONE = {"viewport": {"width": 375, "height": 700}, "locale": "zh-CN", "color_scheme": "dark", "has_touch": True}


def say(page, text):
    page.locator("textarea").fill(text)
    page.locator("textarea").press("Enter")
