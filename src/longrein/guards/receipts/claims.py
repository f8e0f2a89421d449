"""Finds the changes that an answer reports, and the call that made each."""

import re
from collections.abc import Iterator

from longrein.core.events import Receipt
from longrein.core.messages import Message
from longrein.core.run import Run
from longrein.guards.receipts.check import CODE_BLOCK
from longrein.machine.patterns import lazy_pattern
from longrein.machine.terms import telling_terms
from longrein.tools.output import as_json
from longrein.tools.registry import Registry

_OF_FILES = "saved|wrote|written|created|updated|appended|exported|edited|modified"
_OF_ANYTHING = r"[a-z]+ed|sent|paid|put|set|made"
_DONE_TO_FILES = "保存|写入|写到|创建|导出|更新|生成|修改|改[为成好]|删除|删掉|添加|加[入到上]|重命名|移[动到]|替换"
_DONE_BY_TOOLS = "预[订定约]|订[好上]|取消|退款|支付|转账|发送|提交|下单|释放|关闭|登记"
_CLAIM = lazy_pattern(
    rf"\bI(?:'ve| have)?(?: (?:just|now|also|successfully))? (?P<own>{_OF_FILES}|{_OF_ANYTHING})\b"
    rf"|(?:\b(?:(?:has|have) (?:now )?been|successfully)(?: successfully)? |^)(?P<passive>{_OF_FILES}|{_OF_ANYTHING})\b"
    rf"|\bwas(?: successfully)? (?:{_OF_FILES})\b"
    rf"|已经?[^。,，、\n]{{0,30}}?(?:{_DONE_TO_FILES}|(?P<chinese>{_DONE_BY_TOOLS}))",
    re.IGNORECASE,
)
_CHANGES_FILES = lazy_pattern(rf"(?i){_OF_FILES}|added|changed|removed|deleted|renamed|moved|replaced|fixed|set|put")
_FILE = lazy_pattern(r"[\w./-]*\w\.[A-Za-z][A-Za-z0-9]{0,4}(?![A-Za-z0-9])|\bfile\b|文件")
_HEDGE = lazy_pattern(r"(?i)\b(not|no|nothing|never|if|once|after|by|on|last)\b|n't|没|未|无法|不能|被")
_QUESTION = lazy_pattern(r"[?？吗]\s*$")


def change_receipts(answer: str, run: Run, registry: Registry) -> Iterator[Receipt]:
    """A receipt for each change that the answer reports: one that names a file, or is what a changing tool does."""
    tried = [
        message
        for message in reversed(run.conversation.messages())
        if message.role == "tool" and registry.may_change_things(message.calls[0].name)
    ]
    tried_now = [message for message in tried if message.calls[0].id in run.state.calls]
    is_about_the_past = not tried_now and _QUESTION.search(run.state.input)
    effects = [message for message in (tried if is_about_the_past else tried_now) if message.ok]
    for sentence in re.split(r"(?<=[.!?])\s+|[。！？\n]", CODE_BLOCK.sub("", answer)):
        if len(sentence) >= 500 or _HEDGE.search(sentence) or not (claim := _CLAIM.search(sentence)):
            continue
        verb, files = claim["own"] or claim["passive"], _FILE.findall(sentence)
        if files and (not verb or _CHANGES_FILES.fullmatch(verb)):
            effect = _effect_on(files, effects)
        elif _is_a_tools_deed(claim, registry):
            effect = next(iter(effects), None)
        else:
            continue
        yield Receipt("write", sentence[claim.start() :].strip()[:120], effect.calls[0].id if effect else "")


def _effect_on(files: list[str], effects: list[Message]) -> Message | None:
    name = next((re.split(r"[^!-~]", file)[-1] for file in reversed(files) if "." in file), "")
    for effect in effects:
        if name in effect.text + as_json(effect.calls[0].arguments):
            return effect
    # A tool that was given no file's name chose one itself.
    return next((effect for effect in effects if "." not in as_json(effect.calls[0].arguments)), None)


def _is_a_tools_deed(claim: re.Match[str], registry: Registry) -> bool:
    deeds = [
        f"{tool.name.replace('_', ' ')} {tool.spec.description[:30]}"
        for tool in registry.tools.values()
        if not (tool.is_built_in or tool.traits.read_only)
    ]
    if claim["chinese"]:  # the tools' own words may be English
        return bool(deeds)
    verb = claim["own"] or claim["passive"] or ""
    return bool(telling_terms({"sent": "send", "paid": "pay"}.get(verb.lower(), verb)) & telling_terms(" ".join(deeds)))
