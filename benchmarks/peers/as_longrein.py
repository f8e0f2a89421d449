"""A peer behind the flags and the JSON of the longrein command, so that whatever scores Longrein can score it too.

The peer gets Longrein's own tools, through `longrein tool`. Run this with the Python that has the peer installed:
PEER names it, LONGREIN_BIN names the longrein command, and LLM_BASE_URL a llama.cpp server that parses tool calls.
"""

import argparse
import asyncio
import json
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

MAX_STEPS, MAX_OUTPUT_TOKENS, WINDOW = 8, 1024, 8192


class Toolbox:
    def __init__(self, options: list[str]) -> None:
        self._command = [os.environ["LONGREIN_BIN"], "tool", *options]
        self.specs: list[dict[str, Any]] = json.loads(subprocess.check_output(self._command))["tools"]
        self.called: list[str] = []

    def call(self, tool_name: str, /, **arguments: object) -> str:
        self.called.append(tool_name)
        given = json.dumps({name: value for name, value in arguments.items() if value is not None})
        return subprocess.run([*self._command, tool_name, given], capture_output=True, text=True).stdout


def with_bare_loop(url: str, task: str, toolbox: Toolbox) -> str:
    sys.path.insert(0, str(Path(__file__).parents[1]))
    import bare

    return bare.answer(url, task, toolbox.specs, toolbox.call)


def with_smolagents(url: str, task: str, toolbox: Toolbox) -> str:
    from rich.console import Console
    from smolagents import AgentLogger, CodeAgent, LogLevel, OpenAIModel, Tool

    class Borrowed(Tool):
        output_type, skip_forward_signature_validation = "string", True

        def __init__(self, spec: dict[str, Any]) -> None:
            self.name, self.description, self.inputs = spec["name"], spec["description"], {}
            for name, schema in spec["parameters"]["properties"].items():
                is_optional = name not in spec["parameters"]["required"]
                self.inputs[name] = {"type": "any", "description": "", **schema, "nullable": is_optional}
            super().__init__()

        def forward(self, *values: object, **arguments: object) -> str:
            return toolbox.call(self.name, **dict(zip(self.inputs, values, strict=False)), **arguments)

    model = OpenAIModel("local", api_base=url, api_key="none", temperature=0, max_tokens=MAX_OUTPUT_TOKENS)
    quiet = AgentLogger(LogLevel.OFF, Console(quiet=True))
    return str(CodeAgent(list(map(Borrowed, toolbox.specs)), model, max_steps=MAX_STEPS, logger=quiet).run(task))


def with_forge(url: str, task: str, toolbox: Toolbox) -> str:
    import forge

    tools = {"respond": forge.respond_tool()}
    for spec in toolbox.specs:
        declared = forge.ToolSpec.from_json_schema(spec["name"], spec["description"], spec["parameters"])
        tools[spec["name"]] = forge.ToolDef(declared, partial(toolbox.call, spec["name"]))
    workflow = forge.Workflow(
        name="job",
        description="The user's job",
        tools=tools,
        required_steps=[],
        terminal_tool="respond",
        system_prompt_template="You are a helpful assistant. Use the available tools to answer the user.",
    )
    client = forge.LlamafileClient(gguf_path="local.gguf", base_url=url, temperature=0)
    context = forge.ContextManager(forge.TieredCompact(keep_recent=2), budget_tokens=WINDOW)
    return str(asyncio.run(forge.WorkflowRunner(client, context).run(workflow, task)))


PEERS = {"bare": with_bare_loop, "smolagents": with_smolagents, "forge": with_forge}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--allow", action="append")
    parser.add_argument("--max-seconds", type=int, default=300)
    parser.add_argument("--tool-file")
    parser.add_argument("-c", dest="goes_on", action="store_true")
    args = parser.parse_args()

    toolbox = Toolbox(["--tool-file", args.tool_file] if args.tool_file else [])
    transcript = Path(os.environ["LONGREIN_HOME"]).with_suffix(".txt")
    earlier = transcript.read_text("utf-8") if args.goes_on else ""
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("Out of time."))
    signal.alarm(args.max_seconds)
    answer = PEERS[os.environ["PEER"]](os.environ["LLM_BASE_URL"], earlier + args.task, toolbox)
    transcript.write_text(f"{earlier}Earlier, I said: {args.task}\nYou said: {answer}\n\n", "utf-8")
    print(json.dumps({"status": "ok", "answer": answer, "tool_calls": [{"name": name} for name in toolbox.called]}))


if __name__ == "__main__":
    main()
