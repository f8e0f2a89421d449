"""Fetches a large file by range, so that an interrupted download carries on. huggingface_hub would start afresh."""

import hashlib
import re
import shutil
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from msgspec import Struct

from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.machine import net

if TYPE_CHECKING:
    import httpx2

Progress = Callable[[str, int, int], None]  # what is being done, how much of it, and out of how much

_FRUITLESS_ATTEMPTS = 4
_MOST_REQUESTS = 10  # for one answer: redirects, and those after a wait
_LONGEST_WAIT_SECONDS = 330  # Hugging Face counts requests by five minutes


class NotOfferedError(ConfigError):
    pass


class Source(Struct, frozen=True):
    """A server of files. Its token goes to no other, wherever it redirects."""

    url: str
    progress: Progress
    token: str = ""
    token_setting: str = ""

    def fetch(self, path: str, target: Path, size: int, sha256: str) -> Path:
        """The whole, checked file. An earlier attempt's part is carried on."""
        if target.exists():
            return target
        part = target.with_name(f"{target.name}.part")
        part.touch()
        need_space(target.parent, size - part.stat().st_size)
        self._fill(part, path, size)
        with part.open("rb") as written:
            intact = not sha256 or hashlib.file_digest(written, "sha256").hexdigest() == sha256
        if not intact or part.stat().st_size != size:
            part.unlink()
            raise ConfigError(say("download-damaged", target.name))
        return part.replace(target)

    def open(self, path: str, name: str, offset: int = 0) -> "httpx2.Response":
        """The reply, yet to be read. `name` is what a message calls the thing that is asked for."""
        import httpx2

        url = self.url + path
        for _ in range(_MOST_REQUESTS):
            headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={offset}-"} if offset else {})
            if self.token and net.origin(url) == net.origin(self.url):
                headers["Authorization"] = f"Bearer {self.token}"
            client, timeout = net.client_for(url), httpx2.Timeout(300, connect=10)
            response = client.send(client.build_request("GET", url, headers=headers, timeout=timeout), stream=True)
            if response.is_success:
                return response
            response.close()
            if response.status_code in (401, 403, 404):
                raise NotOfferedError(say("not-offered", net.origin(self.url), name, self.token_setting or "a token"))
            if response.status_code == 429:
                self._wait_out(response)
            elif response.has_redirect_location:
                url = urljoin(url, response.headers["location"])
            else:
                break
        if response.status_code == 429:
            raise self._throttled()
        return response.raise_for_status()

    def _fill(self, part: Path, path: str, size: int) -> None:
        import httpx2

        fruitless = 0
        while (had := part.stat().st_size) < size:
            if fruitless == _FRUITLESS_ATTEMPTS:
                raise ConfigError(say("download-breaks-off", part.stem))
            time.sleep(fruitless / 2)
            with (
                suppress(httpx2.HTTPError),
                closing(self.open(path, part.stem, had)) as reply,
                part.open("ab" if reply.status_code == 206 else "wb") as out,
            ):
                for chunk in reply.iter_bytes():
                    out.write(chunk)
                    self.progress(f"Downloading {part.stem}", out.tell(), size)
            fruitless = 0 if part.stat().st_size > had else fruitless + 1

    def _wait_out(self, response: "httpx2.Response") -> None:
        told = re.search(r"\bt=(\d{1,9})", response.headers.get("ratelimit", ""))
        told = told or re.fullmatch(r"(\d{1,9})", response.headers.get("retry-after", ""))
        if (seconds := int(told[1]) if told else 5) > _LONGEST_WAIT_SECONDS:
            raise self._throttled()
        task = f"Waiting {seconds} s for {net.origin(self.url)}, which limits requests"
        for second in range(seconds):
            self.progress(task, second, seconds)
            time.sleep(1)

    def _throttled(self) -> ConfigError:
        return ConfigError(say("hub-throttles", net.origin(self.url), self.token_setting or "a token"))


def need_space(folder: Path, size: int) -> None:
    if shutil.disk_usage(folder).free < size:
        raise ConfigError(say("disk-too-small", f"{size / 1e9:.1f}", folder))
