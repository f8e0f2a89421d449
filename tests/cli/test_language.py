"""Chinese from one catalogue, and Markdown that loses nothing."""

import json
import re
from pathlib import Path

import pytest
from rich.console import Console

from longrein.cli.converse import converse
from longrein.cli.markdown import rendered
from longrein.machine.language import CATALOGUE, in_chinese

ENTRIES = json.loads(CATALOGUE.read_bytes())
CONSOLE = Path(__file__).parents[2] / "src/longrein/server/console"
CHINESE = {"LANGUAGE": "", "LC_ALL": "zh_CN.UTF-8", "PYTHONUTF8": "1"}


def test_the_catalogue_has_all_of_the_help_and_the_consoles_words():
    wanted = [summary for _, summary in COMMANDS.values()]
    for command in (converse, *map(command_named, COMMANDS)):
        wanted += [" ".join(command.help.split()), *(each.help for each in command.params if getattr(each, "help", ""))]
    scripts = "".join(file.read_text("utf-8") for file in CONSOLE.glob("*.js") if "vendored" not in file.name)
    wanted += re.findall(r'\bt\("([^"]+)"', scripts)
    assert [each for each in wanted if each not in ENTRIES] == []


def test_no_translation_drops_a_value():
    assert [english for english, zh in ENTRIES.items() if english.count("{}") != len(re.findall(r"\{\d?\}", zh))] == []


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
