"""The words, in English and Chinese, that call for each built-in tool."""

import re
from typing import NamedTuple


class Cue(NamedTuple):
    suggests: str = ""  # the tool is worth offering
    demands: str = ""  # the request cannot be answered without it
    hidden: tuple[str, ...] = ()  # optional parameters that a small model is better off without


_NOW = r"\b(now|today|current\w*|at the moment)\b|现在|今天|目前|当前|此刻"
_HOW_WARM = (
    r"weather|temperature|degrees|(warm|cold|hott)e(r|st)|how (warm|cold|hot)|天气|气温|温度|[少几]度|[最更][冷热暖]"
)
_A_FILE = r"\S\.[a-z]{1,4}\b|\bfile\b|文件"
_NOT_ASKING = r"\A(?!.*(\?|？|吗|\bhow\b|怎么|如何))"
_WRITE = r"\b(write|save|create|export|append)\b|写(?![了的着])|保存|存[到为成]|创建|新建|导出|追加"
_EDIT = r"\b(change|edit|replace|update|fix|correct|set)\b|改[成为]|修改|替换|换成|更新|更正"

_CHART = r"\b(chart|plot|graph)\b|[画作绘].*图|[柱线点]状?图"
_REMEMBER = r"\b(remember|from now on|in future|keep in mind)\b|记住|记一下|记下|以后都|今后"
CUES = {
    "calculate": Cue(),
    "files_read": Cue(
        r"\b(files?|folders?|director(y|ies)|workspace|documents?|notes?|logs?|reports?|read|open(?!-))\b"
        r"|文件|目录|工作区|文档|笔记|日志|报告|读|打开",
        hidden=("max_lines", "start_column"),
    ),
    "files_list": Cue(
        r"\b(files|folders?|director(y|ies)|workspace)\b|(什么|哪些|几个|多少个?|所有)文件|目录|文件夹|工作区"
    ),
    "files_search": Cue(
        r"\b((which|any|all|my|the) (files|notes|documents)|which file|mention\w*|grep)\b|哪个文件|哪些文件|提到",
        hidden=("subdir",),
    ),
    "files_write": Cue(rf"\A(?=.*({_WRITE}))(?=.*({_A_FILE}))", rf"{_NOT_ASKING}(?=.*({_WRITE}))(?=.*({_A_FILE}))"),
    "files_edit": Cue(
        rf"{_EDIT}|\b(add|insert|remove|delete)\b.*\b(lines?|rows?|\w+\.[a-z]+)\b|删[除掉]|添加|加上一行",
        demands=rf"{_NOT_ASKING}(?=.*({_EDIT}))(?=.*({_A_FILE}))",
        hidden=("replace_all",),
    ),
    "weather_now": Cue(
        rf"{_HOW_WARM}|\b(celsius|fahrenheit|warm|cold|cool|hot|rain\w*|snow\w*|windy?|humid\w*|sunny|umbrella)\b"
        r"|冷|热|暖|雨|雪|刮风|带伞|[氏少]度",
        demands=rf"\A(?=.*({_NOW}))(?=.*({_HOW_WARM}))",
    ),
    "weather_forecast": Cue(r"\b(forecast|tomorrow|weekend|next \w+ days)\b|预报|明天|后天|未来|周末"),
    "time_now": Cue(r"\b(what time|time (is it|now|in)|current time|time ?zone)\b|几点|时间|时区"),
    "web_search": Cue(
        r"\b(search|web|online|internet|google|look up|links?|url|website|news|latest)\b"
        r"|搜|网上|上网|联网|链接|网址|官网|新闻|最新",
        demands=r"\b(search|look|find)\b.*\b(web|online|internet)\b|\A\W*(请|帮我)?(搜(?!.*文件)|上网|网上|联网)",
        hidden=("max_results",),
    ),
    "web_fetch": Cue(r"https?://|\bwww\.|\b(fetch|web ?page)\b|网页", hidden=("offset",)),
    "shell_run": Cue(r"\b(shell|bash|terminal|commands?|git|run|rename|move|unzip)\b|命令|终端|运行|执行|重命名|解压"),
    "sql_schema": Cue(r"\b(schema|(which|what) (tables|columns))\b|表结构|哪些(表|列|字段)"),
    "sql_query": Cue(r"\bsql\b"),
    "sql_export": Cue(r"\b(export|save)\b.*\b(csv|xlsx|excel)\b|(导出|保存).*(csv|xlsx|excel|表格)"),
    "chart": Cue(_CHART, demands=rf"{_NOT_ASKING}.*({_CHART})", hidden=("path",)),
    "memory_save": Cue(_REMEMBER, demands=_NOT_ASKING + f".*({_REMEMBER})", hidden=("scope", "replaces")),
    "memory_search": Cue(r"\b(do you (remember|recall)|did i (tell|say)|last time)\b|还记得|上次|我说过"),
    "skill_read": Cue(r"\bskills?\b|技能", hidden=("file",)),
    "plan": Cue(r"\bto-?do list\b|待办清单"),
    "delegate": Cue(r"\b(delegate|sub-?agents?)\b|子代理|委派", hidden=("tools",)),
    "python_run": Cue(r"\b(python|script)\b|脚本"),
}


def suggested(request: str) -> list[str]:
    return [name for name, cue in CUES.items() if _found(cue.suggests, request)]


def demanded(request: str) -> list[str]:
    return [name for name, cue in CUES.items() if _found(cue.demands, request)]


def _found(pattern: str, request: str) -> bool:
    return bool(pattern and re.search(pattern, request[:1000], re.IGNORECASE | re.ASCII))
