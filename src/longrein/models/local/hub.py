"""Lists a model's files on Hugging Face, a mirror of it, or ModelScope."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import quote, urlsplit

from msgspec import Struct

from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.machine import net
from longrein.machine.encoding import read_text
from longrein.machine.text import trimmed
from longrein.models.local.download import NotOfferedError, Progress, Source

HUGGING_FACE, MODELSCOPE = "https://huggingface.co", "https://modelscope.cn"
_ADDRESSES = ("HF_ENDPOINT", "MODELSCOPE_ENDPOINT")
_MOST_PAGES = 100


class HubFile(Struct, frozen=True):
    source: Source
    address: str  # its path there
    path: str
    size: int
    sha256: str

    def download(self, folder: Path) -> Path:
        return self.source.fetch(self.address, folder / PurePosixPath(self.path).name, self.size, self.sha256)


Listing = Callable[[Source, str], Iterator[HubFile]]


class ModelHub:
    """The hubs whose addresses are set. With none, Hugging Face, and ModelScope if that cannot be reached."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        chosen = [name for name in _ADDRESSES if os.environ.get(name)]
        self._are_chosen, self._hubs = bool(chosen), [self._hub(name) for name in chosen or _ADDRESSES]

    def _hub(self, setting: str) -> tuple[Source, Listing]:
        is_hugging_face = setting == "HF_ENDPOINT"
        url = net.checked_url(os.environ.get(setting) or (HUGGING_FACE if is_hugging_face else MODELSCOPE), setting)
        if is_hugging_face:
            return Source(url, self._progress, _hugging_face_token(), "HF_TOKEN"), _on_hugging_face
        token = trimmed(os.environ.get("MODELSCOPE_API_TOKEN", ""))
        return Source(url, self._progress, token, "MODELSCOPE_API_TOKEN"), _on_modelscope

    def files(self, repo: str) -> list[HubFile]:
        import httpx2

        errors, tried = list[ConfigError](), list(self._hubs)
        for hub in tried:
            source, listing = hub
            try:
                return list(listing(source, repo))
            except NotOfferedError as error:
                errors.append(error)
                if not self._are_chosen:  # on another hub, the same name may be a stranger's
                    break
            except (httpx2.HTTPError, ValueError, KeyError, TypeError):
                errors.append(ConfigError(say("hub-unreachable", net.origin(source.url))))
                if len(self._hubs) > 1:
                    self._hubs.remove(hub)
        raise next((error for error in errors if isinstance(error, NotOfferedError)), errors[0])


def _on_hugging_face(source: Source, repo: str) -> Iterator[HubFile]:
    query = "recursive=true"
    for _ in range(_MOST_PAGES):
        response = source.open(f"/api/models/{repo}/tree/main?{query}", repo)
        response.read()
        for entry in (each for each in response.json() if each["type"] == "file"):
            path, digest = entry["path"], (entry.get("lfs") or {}).get("oid", "")
            yield HubFile(source, f"/{repo}/resolve/main/{quote(path)}", path, entry["size"], digest)
        if "next" not in response.links:
            return
        query = urlsplit(response.links["next"]["url"]).query  # a mirror's link may lead to the original hub


def _on_modelscope(source: Source, repo: str) -> Iterator[HubFile]:
    response = source.open(f"/api/v1/models/{repo}/repo/files?Revision=master&Recursive=true", repo)
    response.read()
    if (reply := response.json()).get("Success") is False:
        raise NotOfferedError(say("not-offered", net.origin(source.url), repo, source.token_setting))
    for entry in (each for each in reply["Data"]["Files"] if each["Type"] == "blob"):
        path, digest = entry["Path"], entry.get("Sha256") or ""
        yield HubFile(source, f"/models/{repo}/resolve/master/{quote(path)}", path, entry["Size"], digest)


def _hugging_face_token() -> str:
    """HF_TOKEN, or else the one that `hf auth login` has saved."""
    given = os.environ.get("HF_TOKEN", "")
    if not given and os.environ.get("HF_HUB_DISABLE_IMPLICIT_TOKEN", "").upper() not in ("1", "ON", "YES", "TRUE"):
        home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
        with suppress(ConfigError):
            given = read_text(Path(os.environ.get("HF_TOKEN_PATH") or Path(home, "token")).expanduser(), 10**6)
    return trimmed(given)
