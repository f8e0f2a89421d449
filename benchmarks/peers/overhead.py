"""CPU time to start and to take a step, and the size of the store, for Longrein, its peers and a bare loop."""

import argparse
import statistics
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from contenders import BARE, LONGREIN, PEERS, Contender, Process, installed, installed_earlier, table
from scripted import ANSWER, Conversation, Json, Reply, Server, fragments, streamed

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


def arguments_of(tool: str, step: int) -> Json:
    if tool == "calculate":
        return {"expression": "2+3"}
    if tool == "files_read":
        return {"path": f"key-{step}.txt"}
    return {"key": f"key-{step}", "size": RESULT_CHARS}


def write_records(workspace: Path) -> None:
    """Writes a file for each step to read, in lines of prose, since `files_read` numbers each line."""
    workspace.mkdir(parents=True)
    for step in range(1, STEPS + 2):
        lines = [f"Record key-{step} holds entry {entry}, which was checked and found in order." for entry in range(20)]
        (workspace / f"key-{step}.txt").write_text("\n".join(lines)[:RESULT_CHARS])


def taking(steps: int, tool: str) -> Callable[[Conversation], Reply]:
    def script(conversation: Conversation) -> Reply:
        if (step := len(conversation.requests)) > steps:
            return conversation.answer()
        arguments = arguments_of(tool, step)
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


def start_seconds(server: Server, contender: Contender, folder: Path) -> float:
    task = "Add 2 and 3."
    command = [str(contender.bin / "longrein"), task] if contender.is_longrein else contender.command(task)
    return cpu_seconds(server, command, folder, 1, "calculate")


def step_seconds(server: Server, command: Sequence[str], folder: Path, tool: str) -> float:
    """Measures one step as a long run less a short one, so that starting cancels out."""
    short = cpu_seconds(server, command, folder / "short", 1, tool)
    long = cpu_seconds(server, command, folder / "long", STEPS + 1, tool)
    return (long - short) / STEPS


def reading_seconds(server: Server, longrein: Contender, folder: Path) -> float:
    """Measures a step as the command line takes it: every built-in tool is on offer, and `files_read` is called."""
    write_records(folder / "workspace")
    limits = ["--max-steps", str(STEPS + 5), "--max-tokens", str(10**9), "--max-cost", str(10**9)]
    command = [str(longrein.bin / "longrein"), "-w", str(folder / "workspace"), *limits, "Do the job."]
    return step_seconds(server, command, folder, "files_read")


def times(server: Server, contenders: list[Contender], folder: Path, repeat: int) -> str:
    starts, steps, reads = defaultdict(list), defaultdict(list), defaultdict(list)
    for each in contenders:  # this only warms the disk's cache, and creates Longrein's store
        start_seconds(server, each, folder / each.name)
    for turn in range(repeat):
        for each in contenders:
            place = folder / f"{each.name}-{turn}"
            starts[each.name].append(start_seconds(server, each, folder / each.name))
            steps[each.name].append(step_seconds(server, each.command("Do the job."), place / "record", "record"))
            if each.is_longrein:
                reads[each.name].append(reading_seconds(server, each, place / "read"))
    best_start, best_step = fastest_peer(starts), fastest_peer(steps)
    against = "Against the fastest peer"
    rows = [["", "One-tool run", against, "One step", against, "One `files_read` step, command line", against]]
    for name in starts:
        start, step = cells(starts[name], best_start, "s"), cells(steps[name], best_step, "ms")
        rows.append([name, *start, *step, *cells(reads[name], best_step, "ms")])
    return table(rows)


def fastest_peer(samples: Mapping[str, list[float]]) -> float | None:
    return min((statistics.median(each) for name, each in samples.items() if name in PEERS), default=None)


def cells(samples: Sequence[float], best: float | None, unit: str) -> list[str]:
    """Gives a median time and its ratio to the best, leaving blank what was not measured."""
    if not samples:
        return ["", ""]
    seconds = statistics.median(samples)
    time = f"{seconds:.2f} s" if unit == "s" else f"{seconds * 1000:.1f} ms"
    return [time, f"{seconds / best:.2f}" if best else ""]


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
    parser.add_argument("--earlier", type=Path, metavar="CHECKOUT", help="time this Longrein too, in the same rounds")
    args = parser.parse_args()
    contenders, server = installed(args.contenders, args.environments.resolve()), Server()
    if args.earlier:
        contenders.append(installed_earlier(args.earlier.resolve(), args.environments.resolve()))
    with tempfile.TemporaryDirectory() as temporary:
        if "times" in args.parts:
            print(times(server, contenders, Path(temporary), args.repeat), end="\n\n", flush=True)
        if "stores" in args.parts:
            print(stores(server, contenders, Path(temporary)), end="\n\n", flush=True)
        for longrein in (each for each in contenders if each.name == LONGREIN and "sessions" in args.parts):
            print(continuing(server, longrein, Path(temporary), args.repeat, (10, 10_000)))


if __name__ == "__main__":
    main()
