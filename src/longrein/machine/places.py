"""Places that a result can be sent to, each written KIND:ADDRESS.

A webhook's address is its password. So a log, a list and a model get only its handle, which names the host.
"""

import re
from urllib.parse import urlsplit

from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.machine.homes import digest_of
from longrein.machine.net import checked_url
from longrein.machine.patterns import lazy_pattern

CHAT = "chat-"  # starts the kind of a bot's chat, such as chat-telegram
MAILBOX = lazy_pattern(r"[\w.+'-]{1,64}@[a-zA-Z0-9-]{1,63}(?:\.[a-zA-Z0-9-]{1,63}){1,8}", re.ASCII)
HANDLE = lazy_pattern(r"(?:webhook|feishu|dingtalk|wecom):[\w.:-]+#[0-9a-f]{8}", re.ASCII)
_HOOKS = {
    "feishu": r"/open-apis/bot/v2/hook/[\w-]{8}",
    "dingtalk": r"/robot/send\?access_token=[\w-]{8}",
    "wecom": r"/cgi-bin/webhook/send\?key=[\w-]{8}",
    "webhook": r"//hooks\.slack\.com/services/|//discord\.com/api/webhooks/",
}
_IN_PROSE = lazy_pattern(rf"(?:({'|'.join(_HOOKS)}):)?(https?://[!#-&(-;=?-_a-~]*[\w/=-])", re.ASCII)
_DINGTALK_SECRET = lazy_pattern(r"(?<![\w#])SEC[0-9a-f]{64}", re.ASCII)


def checked_place(written: str) -> str:
    """The place as it is stored. Raises `ConfigError`, which never repeats the address."""
    kind, _, address = written.strip().replace("：", ":", 1).partition(":")
    kind, address = kind.lower(), address.strip()
    if kind == "mail" and MAILBOX.fullmatch(address):
        return f"mail:{address}"
    if kind not in _HOOKS:
        raise ConfigError(say("not-a-mailbox" if kind == "mail" else "not-a-place"))
    checked_url(address, say("address-after", kind))
    return f"{kind if kind != 'webhook' else _kind_of_hook(address) or kind}:{address}"


def handle_of(place: str) -> str:
    kind, _, address = place.partition(":")
    if kind not in _HOOKS:
        return place
    return f"{kind}:{urlsplit(address).hostname}#{digest_of(place)[:8]}"


def with_handles(text: str) -> tuple[str, list[str]]:
    """A person's words with a handle for each webhook's address in them, and the places that those stand for."""
    places: list[str] = []
    if "://" not in text:
        return text, places
    signing = _DINGTALK_SECRET.search(text)

    def swapped(found: re.Match[str]) -> str:
        kind, address = found[1] or _kind_of_hook(found[2]), found[2]
        if kind == "dingtalk" and signing and "#" not in address:
            address += f"#{signing[0]}"
        try:
            places.append(checked_place(f"{kind}:{address}"))
        except ConfigError:
            return found[0]
        return handle_of(places[-1])

    text = _IN_PROSE.sub(swapped, text)
    return text.replace(signing[0], "SEC…") if signing and places else text, places


def _kind_of_hook(address: str) -> str:
    return next((kind for kind, pattern in _HOOKS.items() if re.search(pattern, address)), "")
