"""Each contender's own environment, and one run of its agent program."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from scripted import Conversation

HERE = Path(__file__).parent
LONGREIN, EARLIER, BARE = "Longrein", "Earlier Longrein", "bare loop"
PEERS = {
    "pydantic-ai": "pydantic-ai-slim[openai]==2.82.0",
    "openai-agents": "openai-agents==0.28.0",
    "LangGraph": "langgraph==1.3.6 langchain==1.7.1 langchain-openai==1.8.11 langgraph-checkpoint-sqlite==3.1.2",
    "smolagents": "smolagents[openai]==1.26.0",
    "agno": "agno==3.1.10 openai sqlalchemy[asyncio]",
}
_NO_TELEMETRY = {
    "AGNO_TELEMETRY": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}


@dataclass(frozen=True)
class Contender:
    name: str
    bin: Path

    @property
    def is_longrein(self) -> bool:
        return self.name in (LONGREIN, EARLIER)

    def command(self, task: str) -> list[str]:
        library = LONGREIN if self.is_longrein else self.name
        program = f"with_{library.lower().replace('-', '_').replace(' ', '_')}.py"
        return [str(self.bin / "python"), str(HERE / "agents" / program), task]


def installed(names: Sequence[str], folder: Path) -> list[Contender]:
    """Peers are installed once. Longrein is installed afresh from this checkout, and lends the bare loop its httpx2."""
    contenders = []
    for name in names:
        environment = folder / (name if name in PEERS else LONGREIN).lower()
        if name == LONGREIN or not (environment / "ready").exists():
            _install(name, PEERS[name].split() if name in PEERS else [str(HERE.parents[1])], environment)
        contenders.append(Contender(name, environment / "bin"))
    return contenders


def installed_earlier(checkout: Path, folder: Path) -> Contender:
    """Installs another checkout of Longrein afresh, in its own environment, since its dependencies may differ."""
    environment = folder / "earlier-longrein"
    _install(EARLIER, [str(checkout)], environment)
    return Contender(EARLIER, environment / "bin")


def _install(name: str, requirements: Sequence[str], environment: Path) -> None:
    print(f"Installing {name} in {environment}", file=sys.stderr)
    if not environment.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    subprocess.run([environment / "bin/pip", "install", "-qq", *requirements], check=True)
    (environment / "ready").touch()


class Process:
    """It sees none of the caller's settings or keys."""

    def __init__(
        self, command: Sequence[str], folder: Path, conversation: Conversation, variables: Mapping[str, str]
    ) -> None:
        model = {"LLM_BASE_URL": conversation.url, "LLM_API_KEY": "scripted-key", "LLM_MODEL": "scripted"}
        homes = {"HOME": str(folder), "LONGREIN_HOME": str(folder / ".longrein")}
        self._outputs = [tempfile.TemporaryFile("w+", errors="replace") for _ in range(2)]  # noqa: SIM115
        self._process = subprocess.Popen(
            command,
            cwd=folder,
            env={"PATH": os.defpath, "LANG": "C.UTF-8"} | _NO_TELEMETRY | model | homes | dict(variables),
            stdin=subprocess.DEVNULL,
            stdout=self._outputs[0],
            stderr=self._outputs[1],
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job would ignore it
        )

    def signal(self, number: int) -> None:
        os.kill(self._process.pid, number)  # Popen's own would reap it, and lose its CPU time

    def outcome(self, patience: float = 3600) -> "Outcome":
        (deadline := threading.Timer(patience, self.signal, [signal.SIGKILL])).start()
        _, status, usage = os.wait4(self._process.pid, 0)
        self._process.returncode = os.waitstatus_to_exitcode(status)
        deadline.cancel()
        texts = []
        for output in self._outputs:
            with output:
                output.seek(0)
                texts.append(output.read().strip())
        return Outcome(self._process.returncode, *texts, usage.ru_utime + usage.ru_stime)


@dataclass(frozen=True)
class Outcome:
    code: int
    answer: str
    complaints: str
    cpu_seconds: float


def table(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])
