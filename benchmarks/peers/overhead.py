"""CPU time to start and to take a step, and the size of the store, for Longrein, its peers and a bare loop."""

import argparse
import statistics
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from contenders import BARE, LONGREIN, PEERS, Contender, Process, installed, table
from scripted import ANSWER, Conversation, Reply, Server, fragments, streamed

RESULT_CHARS = 1000
STEPS = 100
HAVE_A_STORE = (LONGREIN, "openai-agents", "LangGraph", "agno")
FILL_STORE = """
import sys
from longrein import Agent
from longrein.testing import ScriptedModel, call

count = int(sys.argv[1])
with Agent(ScriptedModel(*[call("calculate", expression="2+3"), "It is 5."] * count)) as agent:
    for _ in range(count):
        agent.run("Add 2 and 3.")
"""


def taking(steps: int, tool: str) -> Callable[[Conversation], Reply]:
    def script(conversation: Conversation) -> Reply:
        if (step := len(conversation.requests)) > steps:
            return conversation.answer()
        arguments = {"expression": "2+3"} if tool == "calculate" else {"key": f"key-{step}", "size": RESULT_CHARS}
        return streamed(*fragments(tool, **arguments), finish="tool_calls", prompt_tokens=len(conversation.text) // 4)

    return script


def cpu_seconds(
    server: Server, command: Sequence[str], folder: Path, steps: int, tool: str, variables: Mapping[str, str] = {}
) -> float:
    conversation = server.open(taking(steps, tool))
    folder.mkdir(parents=True, exist_ok=True)
    outcome = Process(
        command, folder, conversation, {"TOOLS": tool, "MAX_STEPS": str(steps + 5), **variables}
    ).outcome()
    assert (outcome.code, outcome.answer) == (0, ANSWER), f"{command}: {outcome}"
    assert len(conversation.requests) == steps + 1
    assert tool == "calculate" or f"Record key-{steps} holds" in conversation.text
    conversation.requests.clear()
    return outcome.cpu_seconds


def times(server: Server, contenders: list[Contender], folder: Path, repeat: int) -> str:
    samples = defaultdict(list)
    for turn in range(repeat + 1):
        for each in contenders:
            program, task = each.command("Do the job."), "Add 2 and 3."
            first = [str(each.bin / "longrein"), task] if each.name == LONGREIN else each.command(task)
            start = cpu_seconds(server, first, folder / f"{each.name}", 1, "calculate")
            if turn:  # the first round only warms the disk's cache, and creates Longrein's store
                short, long = (
                    cpu_seconds(server, program, folder / f"{each.name}-{turn}-{steps}", steps, "record")
                    for steps in (1, STEPS + 1)
                )
                samples[each.name].append((start, (long - short) / STEPS))
    medians = {name: [*map(statistics.median, zip(*pairs, strict=True))] for name, pairs in samples.items()}
    best = [min(column) for column in zip(*(medians[name] for name in medians if name in PEERS), strict=True)] or [1, 1]
    rows = [
        [name, f"{start:.2f} s", f"{start / best[0]:.2f}", f"{step * 1000:.1f} ms", f"{step / best[1]:.2f}"]
        for name, (start, step) in medians.items()
    ]
    return table([["", "One-tool run", "Against the fastest peer", "One step", "Against the fastest peer"], *rows])


def stores(server: Server, contenders: list[Contender], folder: Path, longest: int = 10 * STEPS) -> str:
    rows = [["", "Steps", "Results", "Store", "Ratio"]]
    for each in (each for each in contenders if each.name in HAVE_A_STORE):
        for steps in (STEPS, longest) if each.name == LONGREIN else (STEPS,):
            place = folder / f"store-{each.name}-{steps}"
            cpu_seconds(server, each.command("Do the job."), place, steps, "record", {"STORE": str(place / "run.db")})
            size, content = sum(file.stat().st_size for file in place.glob("run.db*")), steps * RESULT_CHARS
            rows.append(
                [each.name, f"{steps:,}", *(f"{n / 1e6:.2f} MB" for n in (content, size)), f"{size / content:.1f}"]
            )
    return table(rows)


def continuing(server: Server, longrein: Contender, folder: Path, repeat: int, sizes: Sequence[int]) -> str:
    samples = defaultdict(list)
    for size in sizes:
        (place := folder / f"sessions-{size}").mkdir()
        home = {"LONGREIN_HOME": str(place / ".longrein")}
        subprocess.run([longrein.bin / "python", "-c", FILL_STORE, str(size)], cwd=place, env=home, check=True)
    for _ in range(3 * repeat):
        for size in sizes:
            command = [str(longrein.bin / "longrein"), "-c", "Add them again."]
            samples[size].append(cpu_seconds(server, command, folder / f"sessions-{size}", 1, "calculate"))
    rows = [[f"{size:,}", f"{statistics.median(each) * 1000:.0f} ms"] for size, each in samples.items()]
    return table([["Sessions in the store", "`longrein -c`, one tool"], *rows])


def main() -> None:
    everyone, parts = [LONGREIN, *PEERS, BARE], ["times", "stores", "sessions"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environments", type=Path, help="a folder for the virtual environments, which are kept")
    parser.add_argument("--contenders", nargs="+", choices=everyone, default=everyone)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--repeat", type=int, default=5)
    args = parser.parse_args()
    contenders, server = installed(args.contenders, args.environments.resolve()), Server()
    with tempfile.TemporaryDirectory() as temporary:
        if "times" in args.parts:
            print(times(server, contenders, Path(temporary), args.repeat), end="\n\n", flush=True)
        if "stores" in args.parts:
            print(stores(server, contenders, Path(temporary)), end="\n\n", flush=True)
        for longrein in (each for each in contenders if each.name == LONGREIN and "sessions" in args.parts):
            print(continuing(server, longrein, Path(temporary), args.repeat, (10, 10_000)))


if __name__ == "__main__":
    main()
