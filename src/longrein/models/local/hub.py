"""Downloads from a Hugging Face hub or mirror.

huggingface_hub starts a download afresh in each process, and these files are gigabytes, so this fetches by range.
"""

import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import quote, urljoin

from msgspec import Struct

from longrein.core.errors import ConfigError
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.machine import net

if TYPE_CHECKING:
    import httpx2

Progress = Callable[[str, int, int], None]  # what is being done, how much of it, and out of how much

_FRUITLESS_ATTEMPTS = 4
_MOST_REDIRECTS = 8
_MOST_PAGES = 100


class NotOnHubError(ConfigError):
    pass


class HubFile(Struct, frozen=True):
    repo: str
    path: str
    size: int
    sha256: str = ""


class ModelHub:
    def __init__(self, progress: Progress) -> None:
        self.url = net.checked_url(os.environ.get("HF_ENDPOINT") or "https://huggingface.co", "HF_ENDPOINT")
        self._token = os.environ.get("HF_TOKEN", "").strip()
        self._progress = progress

    def files(self, repo: str) -> list[HubFile]:
        import httpx2

        try:
            return [
                HubFile(repo, entry["path"], entry["size"], (entry.get("lfs") or {}).get("oid", ""))
                for entry in self._entries(repo)
                if entry["type"] == "file"
            ]
        except (httpx2.HTTPError, ValueError, KeyError, TypeError) as error:
            raise ConfigError(say("hub-unreachable", net.origin(self.url))) from error

    def _entries(self, repo: str) -> Iterator[Json]:
        url = f"{self.url}/api/models/{repo}/tree/main?recursive=true"
        for _ in range(_MOST_PAGES):
            response = self._open(url, repo)
            response.read()
            yield from response.json()
            if "next" not in response.links:
                return
            url = urljoin(url, response.links["next"]["url"])

    def download(self, file: HubFile, folder: Path) -> Path:
        """The whole, checked file in `folder`. An earlier attempt's part is carried on."""
        target = folder / PurePosixPath(file.path).name
        if target.exists():
            return target
        part = target.with_name(f"{target.name}.part")
        part.touch()
        need_space(folder, file.size - part.stat().st_size)
        self._fill(part, file)
        with part.open("rb") as written:
            intact = not file.sha256 or hashlib.file_digest(written, "sha256").hexdigest() == file.sha256
        if not intact or part.stat().st_size != file.size:
            part.unlink()
            raise ConfigError(say("download-damaged", file.path))
        return part.replace(target)

    def _fill(self, part: Path, file: HubFile) -> None:
        import httpx2

        fruitless = 0
        while (had := part.stat().st_size) < file.size:
            if fruitless == _FRUITLESS_ATTEMPTS:
                raise ConfigError(say("download-breaks-off", file.path))
            time.sleep(fruitless / 2)
            with (
                suppress(httpx2.HTTPError),
                closing(self._open(f"{self.url}/{file.repo}/resolve/main/{quote(file.path)}", file.repo, had)) as reply,
                part.open("ab" if reply.status_code == 206 else "wb") as out,
            ):
                for chunk in reply.iter_bytes():
                    out.write(chunk)
                    self._progress(f"Downloading {part.stem}", out.tell(), file.size)
            fruitless = 0 if part.stat().st_size > had else fruitless + 1

    def _open(self, url: str, repo: str, offset: int = 0) -> "httpx2.Response":
        for _ in range(_MOST_REDIRECTS):
            headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={offset}-"} if offset else {})
            if self._token and net.origin(url) == net.origin(self.url):
                headers["Authorization"] = f"Bearer {self._token}"
            client = net.client_for(url)
            response = client.send(client.build_request("GET", url, headers=headers, timeout=300), stream=True)
            if response.is_success:
                return response
            response.close()
            if response.status_code in (401, 403, 404):
                raise NotOnHubError(
                    f"{net.origin(self.url)} does not offer {repo}. Check its name; a gated model needs HF_TOKEN."
                )
            if not response.has_redirect_location:
                break
            url = urljoin(url, response.headers["location"])
        return response.raise_for_status()


def need_space(folder: Path, size: int) -> None:
    if shutil.disk_usage(folder).free < size:
        raise ConfigError(say("disk-too-small", f"{size / 1e9:.1f}", folder))
