"""A few rules in place of a language model, to show the loop with no key and no download."""

import json
import re
import unicodedata
from contextlib import suppress
from typing import Any

from longrein.core.abort import Abort
from longrein.core.conversation import NOTES_HEADING
from longrein.core.messages import Message, Reply, ToolCall
from longrein.core.protocols import Emit, Profile, Request
from longrein.machine.text import has_chinese

_SUM = re.compile(r"(?:[a-z]+\(|[-(\d.])(?:[-+*/×÷^%(). \d]|,(?=\d)|[a-z]+\()*[\d)%]")
_FILE = re.compile(r"[\w./-]+\.[A-Za-z]\w{0,4}\b|(?<![\w/])/[\w./-]+", re.ASCII)
_OPERATOR_WORDS = {"乘以": "*", "除以": "/", "加": "+", "减": "-", "乘": "*", "plus": "+", "minus": "-", "times": "*"}
_ENGLISH_HELP = (
    "I am a set of rules, not a language model. Try “What is 3+5?”, “weather in Paris”, “what time is it”, "
    "“list files”, “read README.md” or “search Open-Meteo”. For a real model, use -m local."
)
_CHINESE_HELP = (
    "我只是几条规则，不是语言模型。可以试试“帮我算 3+5”“北京天气”“现在几点”“有什么文件”“读 README.md”"
    "或“搜索 Open-Meteo”。想用真正的模型，请加 -m local。"
)


class DemoModel:
    name = "demo"
    is_local = True

    def profile(self, abort: Abort) -> Profile:
        return Profile()

    def complete(self, request: Request, emit: Emit, abort: Abort) -> Reply:
        if request.purpose == "summary":
            return Reply(model=self.name)
        start = max(index for index, message in enumerate(request.messages) if message.role == "user")
        question, results = request.messages[start].text, request.messages[start + 2 :]
        question = question.partition("\n\n")[2] if question.startswith(NOTES_HEADING) else question
        chinese = has_chinese(question)
        offered = {spec.name for spec in request.tools if request.may_call}
        calls = () if results else tuple(call for call in _decide(question[:2000]) if call.name in offered)
        if calls:
            text = ("决定：调用 {}" if chinese else "Decision: call {}").format(calls[0].name)
        elif request.purpose == "partial_answer":
            return Reply(model=self.name)
        else:
            text = "\n\n".join(map(_worded, results)) or (_CHINESE_HELP if chinese else _ENGLISH_HELP)
        emit("text", text)
        return Reply(text, calls, model=self.name)


def _decide(question: str) -> list[ToolCall]:
    text = unicodedata.normalize("NFKC", question).strip().rstrip("?!.。")
    if found := re.match(r"(?:帮我|请)?(?:搜索|搜一下|搜|search(?: the web)?(?: for)?)\s*(.+)", text, re.IGNORECASE):
        return [ToolCall("web_search", {"query": found[1]})]
    if found := re.search(r"(?:weather|temperature).*? in (.+)|(.+?)的?(?:天气|气温|多少度)", text, re.IGNORECASE):
        places = re.sub(r"帮我|查一下|查询|请问|现在|今天|各是?|\b(right now|now|today)\b", "", found[1] or found[2])
        cities = [city.strip() for city in re.split(r"[、,和]| and ", places)]
        return [ToolCall("weather_now", {"city": city}) for city in cities if city]
    if found := re.search(r"(?:(?<=读 )|(?<=[Rr]ead ))\S+\.\w+", text) or _FILE.search(text):
        return [ToolCall("files_read", {"path": found[0]})]
    if re.search(r"文件|\bfiles\b", text, re.IGNORECASE):
        return [ToolCall("files_list")]
    if re.search(r"几点|几号|时间|日期|\b(time|date)\b", text, re.IGNORECASE):
        return [ToolCall("time_now")]
    text = re.sub("|".join(_OPERATOR_WORDS), lambda word: _OPERATOR_WORDS[word[0]], text)
    sums = [found for found in _SUM.findall(text) if re.search(r".[-+*/×÷^%(]", found)]
    return [ToolCall("calculate", {"expression": max(sums, key=len)})] if sums else []


def _worded(result: Message) -> str:
    call, fields = result.calls[0], dict[str, Any]()
    with suppress(ValueError):
        fields = json.loads(result.text, parse_float=str) if result.ok and call.name[:5] != "files" else {}
    match fields:
        case {"result": value}:
            return f"{call.arguments['expression']} = {value}"
        case {"place": place, "temperature": degrees, "unit": unit, "source": source}:
            return f"{place}: {degrees}{unit}, {fields.get('weather', '')}. {source}"
        case {"time": time, "weekday": weekday}:
            return f"{weekday}, {time}"
        case {"results": [_, *_] as hits}:
            return "\n".join(f"- {hit['title']}: {hit['url']}" for hit in hits)
    return f"```\n{result.text}\n```" if result.ok else result.text
