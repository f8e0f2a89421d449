"""Chinese from one catalogue, and Markdown that loses nothing."""

import json
import re

import click
import pytest
from rich.console import Console

from longrein.cli.commands import CHINESE_HELP, Group
from longrein.cli.main import longrein
from longrein.cli.markdown import rendered
from longrein.core.words import CATALOGUE, catalogue, say
from longrein.machine import language
from longrein.machine.language import in_chinese

PACKAGE = CATALOGUE.parents[1]
FILES = [file for file in PACKAGE.rglob("*") if file.suffix in (".py", ".js") and "vendor" not in file.parts]
LABELS = json.loads((PACKAGE / "server/console/labels.json").read_bytes())
CHINESE = {"LANGUAGE": "", "LC_ALL": "zh_CN.UTF-8", "PYTHONUTF8": "1"}


def test_the_code_and_the_catalogue_have_the_same_ids():
    code = "".join(file.read_text("utf-8") for file in FILES)
    assert set(re.findall(r"""\bsay\(\s*["']([\w.-]+)["']""", code)) - set(catalogue()) == set()
    assert set(re.findall(r'\bt\("([\w.-]+)"', code)) - set(catalogue()) - set(LABELS) == set()
    assert [id for id in LABELS if id in catalogue() or ("." not in id and f'"{id}"' not in code)] == []
    assert set(re.findall(r'rows\.(?:note|set_aside)\(\w+, f?"([^"]+)"', code)) - set(catalogue()) == set()
    nouns = re.findall(r"""counted\(.*?, ["']([\w -]+)["']\)""", code)
    assert {f"count.{noun}{plural}" for noun in nouns for plural in ("", "s")} - set(catalogue()) == set()
    made_up = ("routine.", "name.", "foreign.", "count.", "status.", "share-of.")
    assert [id for id in catalogue() if not id.startswith(made_up) and not re.search(f"[\"']{id}[\"']", code)] == []


def test_no_translation_drops_a_value():
    assert [en for en, zh in (catalogue() | LABELS).values() if en.count("{}") != len(re.findall(r"\{\d?\}", zh))] == []


def test_every_message_is_known_again_once_its_values_are_in():
    for en, zh in catalogue().values():
        values = [f"v{number}" for number in range(en.count("{}"))]
        assert in_chinese(en.format(*values)) == zh.format(*values).replace("。 ", "。")


def test_rewording_the_english_keeps_the_chinese(monkeypatch):
    monkeypatch.setitem(catalogue(), "no-such-run", ("No run is called {}.", catalogue()["no-such-run"][1]))
    for name in ("_by_english", "_templates"):
        monkeypatch.setattr(language, name, getattr(language, name).__wrapped__)
    assert say("no-such-run", "r1") == "No run is called r1."
    assert in_chinese(say("no-such-run", "r1")) == catalogue()["no-such-run"][1].format("r1")


def help_ids(command, path):
    """For each text in the help of a command and those below it, the ids under which its Chinese may be."""
    yield [path]
    for option in command.params:
        if getattr(option, "help", "") and option.name != "version":
            yield [f"{path} {option.opts[-1]}", option.opts[-1]]
    for name in {*command.commands, *command.summaries()} if isinstance(command, Group) else ():
        yield from help_ids(command.get_command(click.Context(command), name), f"{path} {name}".strip())


def test_all_of_the_help_has_its_chinese():
    chinese, wanted = json.loads(CHINESE_HELP.read_bytes()), list(help_ids(longrein, "longrein"))
    assert [ids for ids in wanted if not chinese.keys() & ids] == []
    assert chinese.keys() - {id for ids in wanted for id in ids} == set()


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        ("ok · 2 steps · 1,626 tokens (1,568 cached) · cost $0", "完成 · 2 步 · 1,626 token（缓存 1,568） · 费用 $0"),
        ("error: m answered HTTP 401: no. Check the key in K.", "错误：m 返回了 HTTP 401：no。请检查 K 中的密钥。"),
        (
            "a b.csv: The header is row 2. Left out as a total: row 5 (甲 | 3), row 9 (乙 | 4). 金额: amounts in ¥.",
            "a b.csv：表头在第 2 行。作为合计行排除：第 5 行（甲 | 3）、第 9 行（乙 | 4）。金额：金额单位为 ¥。",
        ),
        ("Change Files", "修改 Files"),
        ("Change it to {0}, or do not.", "Change it to {0}, or do not."),
    ],
)
def test_a_message_is_translated_around_its_values(english, chinese):
    assert in_chinese(english) == chinese


def test_help_errors_and_doctor_follow_the_locale_and_json_does_not(cli):
    assert "文件工具能看到的文件夹" in cli("--help", env=CHINESE).out
    assert "沙箱" in cli("doctor", "-m", "demo", env=CHINESE).out
    refused = cli("--json", "你好", env=CHINESE)
    assert refused.err.startswith("错误：还没有设置模型。可以用")
    assert refused.json()["error"].startswith("No model is set.")


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("|a|b|\n|-|-|\n|`ls | wc`|kept|", ["ls | wc", "kept"]),
        ("|a|b|\n|-|-|\n|1|2|extra|", ["extra"]),
        ("|a|b|\n|-|-|\n|1|" + "x" * 70 + "END|", ["END"]),
        ("![a map](https://example.org/m.png)", ["a map", "https://example.org/m.png"]),
        ("See [1].\n\n[1]: https://example.org/ref", ["https://example.org/ref"]),
        ("**总价：**3000元，**时间：**2小时", ["总价：3000元，时间：2小时"]),
        ("(1+2)*3*4 at https://example.org/__init__.py。", ["(1+2)*3*4 at https://example.org/__init__.py。"]),
    ],
)
def test_nothing_vanishes_from_an_answer_in_the_terminal(written, shown):
    console = Console(width=60, color_system=None)
    with console.capture() as printed:
        console.print(rendered(written))
    assert [each for each in shown if each not in printed.get()] == []


def test_chinese_fills_each_line_and_none_starts_with_a_comma():
    console = Console(width=20, color_system=None)
    with console.capture() as printed:
        console.print(rendered("即 37000 元。逾期付款的每日要支付，违约金另计。"))
    assert [line.rstrip() for line in printed.get().splitlines()] == [
        "即 37000 元。逾期付",
        "款的每日要支付，违约",
        "金另计。",
    ]
