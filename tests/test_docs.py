import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from scripted_server import call

from longrein.core.events import AnyEvent

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("code", [code for page in PAGES[1:] for code in examples(page)], ids=lambda _: "")
def test_the_manuals_examples_hold(code):
    assert "assert" in code
    exec(code, {"__name__": __name__})


def test_the_readmes_example(server, capsys):
    server.script(call("stock", item="A-17"), "Yes.")
    exec(examples(PAGES[0])[0], {})
    assert server.results() == ["42"]
    assert capsys.readouterr().out[:7] == "Yes. ok"


def test_every_event_and_field_is_documented():
    page = (ROOT / "docs/store.md").read_text("utf-8")
    rows = {row.split("`")[1]: row for row in page.splitlines() if row.startswith("| `")}
    for kind in get_args(AnyEvent):
        fields = set(kind.__struct_fields__) - {"seq", "run_id", "at"}
        assert {name for name in fields if f"`{name}`" not in rows[kind.__struct_config__.tag]} == set()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "README.zh.md", ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text("utf-8"))
    ):
        file = page.parent / target if target else page
        assert file.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", file.read_text("utf-8")) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], anchor


def test_the_generated_pages_are_current():
    checked = subprocess.run([sys.executable, ROOT / "scripts/write-reference", "--check"], capture_output=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def test_every_declared_setting_is_in_the_manual():
    page = (ROOT / "docs/settings.md").read_text("utf-8")
    source = "".join(file.read_text("utf-8") for file in (ROOT / "src").rglob("*.py"))
    assert [name for name in re.findall(r'Setting\(\s*"(\w+)"', source) if f"`{name}`" not in page] == []
