"""Tells a request that only asks to keep the last answer, which the model would reword."""

from longrein.assist.desk import Desk
from longrein.machine.terms import telling_words

_WORDS_FOR_KEEPING = (
    "save keep store write put down remember note mind later new file word text document doc call name answer above "
    "please just now ok good great thanks 保存 存储 记录 记住 写入 放进 下来 一下 成为 到 里 把 帮 给 请 新建 文件 "
    "文档 名字 叫 上面 刚才 些 段 句话 份 条 内容 好 行 可以"
)


def only_keeps_last_answer(desk: Desk, path: str = "") -> bool:
    if not desk.last.answer or desk.facts:
        return False
    said = telling_words(desk.run.state.input) - telling_words(f"{path} {_WORDS_FOR_KEEPING}")
    # "Save the email" names a text that the turn before asked for, and that needed no tool.
    return not said if desk.last.calls else said <= telling_words(desk.last.question)
