"""Makes one digest with an agent's model, and writes its report."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.abort import Abort
from longrein.core.errors import ConfigError, ToolError
from longrein.engine.asking import Asked
from longrein.engine.flow import carry_out
from longrein.engine.result import Result
from longrein.engine.runner import Runner
from longrein.engine.stream import Stream
from longrein.engine.toolset import own_kits
from longrein.kits.memory import memory_of
from longrein.kits.web.addresses import fetchable_hosts
from longrein.machine.homes import digest_of
from longrein.service.digest.digest import Digest, filing_rules, instructions_for
from longrein.service.digest.sources import Reader, guard_for
from longrein.store.sessions import DIGEST_PREFIX
from longrein.tools.registry import Registry


class Options(Struct, frozen=True):
    out: str = "digests"
    language: str = ""
    limit: int = 50  # of new items from each source


class Outcome(Struct, frozen=True):
    result: Result
    digest: Digest
    report: Path | None
    items: int

    @property
    def first_failure(self) -> str:
        if self.result.status != "ok":
            return self.result.error or self.result.status
        failures = self.digest.failed_items | self.digest.failed_sources
        return next((f"{what}: {why}" for what, why in failures.items()), "")


class DigestRun:
    """Starts when it is made. `stream.cancel` stops it, and what is summarised by then is kept."""

    def __init__(
        self, agent: Runner, sources: Sequence[str], options: Options, progress: Callable[[str], None] = lambda _: None
    ) -> None:
        sources, model, rules = list(dict.fromkeys(sources)), agent.models.first, filing_rules(memory_of(agent.host))
        instructions = f"{instructions_for(rules, options.language)}\n{agent.host.instructions}"
        host = replace(agent.host, instructions=instructions, tools=Registry([]), kits=own_kits())
        try:
            folder = host.workspace.locate(options.out)
        except ToolError as error:
            raise ConfigError(str(error)) from error
        guard, tokens = (
            guard_for(sources, fetchable_hosts(host.settings)),
            600 if model.profile(Abort()).small else 6000,
        )
        self._digest = Digest(
            sources=sources,
            reader=Reader(host, guard, agent.store.digested, tokens),
            folder=folder,
            limit=options.limit,
            may_skip=bool(rules),
            at_once=1 if model.is_local else 4,
            progress=progress,
        )
        agent = replace(agent, host=host, workflow=partial(carry_out, self._digest), output=None)
        # One session for each workspace, whose lease keeps two digests from running at once.
        session = DIGEST_PREFIX + digest_of(agent.folder)[:8]
        self.stream = Stream(partial(agent.start, Asked(f"Digest of {', '.join(sources)}"[:2000]), session))

    def finish(self) -> Outcome:
        """Waits for the run's end, and writes the report."""
        result, digest = self.stream.result, self._digest
        try:
            report, items = (None, 0) if result.status == "cancelled" else digest.write_report()
        except OSError as error:
            raise ConfigError(
                f"Cannot write the report in {digest.folder}: {error.strerror}. The summaries are kept."
            ) from error
        return Outcome(result, digest, report, items)
