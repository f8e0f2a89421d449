"""Gets a faster engine than the wheel with no step by the user: llama.cpp's release or, failing that, a build."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from longrein.core.errors import ConfigError
from longrein.machine.atomic import write_atomically
from longrein.machine.own_code import find_program
from longrein.machine.settings import Settings
from longrein.models.local.build import Build, gains_from_a_build
from longrein.models.local.engines import PROGRAM, Engine, built_program, released_program
from longrein.models.local.release import MIRROR, fetch_release

_RETRY_SECONDS = 24 * 3600


class Tuning(Struct, frozen=True):
    models: str
    mirror: str

    @classmethod
    def unless_chosen(cls, settings: Settings, models: Path) -> "Tuning | None":
        """None if the user has named an engine, or has one on the path."""
        is_chosen = settings.find(PROGRAM) or find_program("llama-server")
        return None if is_chosen else cls(str(models.absolute()), settings.text(MIRROR))

    @property
    def is_due(self) -> bool:
        return self._is_due("download") or self._may_build()

    def download(self) -> None:
        if self._is_due("download"):
            self._attempt("download", lambda: fetch_release(Path(self.models), self.mirror))

    def build(self, give_way: Callable[[int], None]) -> None:
        if self._may_build():
            self._attempt("build", Build(Path(self.models), lambda *_: None, give_way).run)

    def has_downloaded(self, engine: Engine) -> bool:
        return engine.program == str(released_program(Path(self.models)))

    def discard_release(self, cause: str) -> None:
        shutil.rmtree(released_program(Path(self.models)).parent, ignore_errors=True)
        write_atomically(self._failure("download"), cause.encode(errors="replace"))

    def failures(self) -> list[str]:
        files = {step: self._failure(step) for step in ("download", "build")}
        return [f"The {step} failed: {file.read_text('utf-8')}" for step, file in files.items() if file.exists()]

    def _may_build(self) -> bool:
        return self._is_due("build") and gains_from_a_build() and bool(find_program("cmake"))

    def _is_due(self, step: str) -> bool:
        if any(program(Path(self.models)).exists() for program in (built_program, released_program)):
            return False
        failure = self._failure(step)
        return not failure.exists() or time.time() - failure.stat().st_mtime > _RETRY_SECONDS

    def _attempt(self, step: str, work: Callable[[], object]) -> None:
        try:
            work()
            self._failure(step).unlink(missing_ok=True)
        except (ConfigError, OSError) as error:
            write_atomically(self._failure(step), str(error).encode(errors="replace"))

    def _failure(self, step: str) -> Path:
        return Path(self.models, "engine", f"{step}-failed.txt")
