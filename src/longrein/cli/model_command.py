"""`longrein model`: the local models on this machine, and the server that runs them."""

import shutil
import sys
import time
from pathlib import Path
from typing import Any

import click
from msgspec.structs import asdict

from longrein.cli.commands import Group
from longrein.cli.downloads import download_progress, sentence_model
from longrein.cli.flags import json_option
from longrein.cli.output import note, one_line, write_json
from longrein.cli.wiring import load_settings
from longrein.core.words import say
from longrein.machine.language import spoken
from longrein.machine.turns import is_taken
from longrein.models.choice import models_folder
from longrein.models.local import shared, weights
from longrein.models.local.build import Build
from longrein.models.local.model import pulled
from longrein.models.local.plan import call_off
from longrein.models.local.quantisations import bytes_of
from longrein.models.local.recommended import fitting_in, memory_gigabytes
from longrein.models.local.record import ServerFolder

model = Group("model", help="Manage local models. A NAME is local, a hub's ORG/REPO, or a FILE.gguf.")


@model.command()
@click.argument("name", default="")
@json_option
def pull(name: str, as_json: bool) -> None:
    """Download a model: by default, the usual one."""
    settings = load_settings()
    with download_progress() as progress:
        path = pulled(_choice(name), settings, models_folder(settings), progress)
    sentence_model(settings)
    _say({"path": str(path)}, str(path), as_json)


@model.command()
@json_option
def stop(as_json: bool) -> None:
    """Stop the server, and the work that it does while idle."""
    was_running = bool(shared.current(folder := ServerFolder.of_user()))
    call_off(folder)
    shared.stop(folder)
    _say({"stopped": was_running}, say("server-stopped") if was_running else say("server-not-running"), as_json)


@model.command("build")
@click.option("--source", type=click.Path(exists=True, path_type=Path), help="A checkout of llama.cpp.")
@json_option
def build_engine(source: Path | None, as_json: bool) -> None:
    """Compile an engine for this CPU."""
    note(say("building"))
    call_off(ServerFolder.of_user())
    with download_progress() as progress:
        path = Build(models_folder(load_settings()), progress).run(source)
    _say({"path": str(path)}, say("built", path), as_json)


@model.command()
@json_option
def recommend(as_json: bool) -> None:
    """Name the models that fit this machine's memory."""
    gigabytes = memory_gigabytes()
    fitting = fitting_in(gigabytes)
    lines = [say("memory-here", f"{gigabytes:.0f}")]
    for each in fitting:
        evidence = say("was-measured") if each.is_measured else say("was-not-measured")
        lines += [say("recommended-model", each.name, each.download, each.memory), f"  {evidence}"]
    lines.append(say("score-a-model") if fitting else say("no-model-fits"))
    _say({"memory_gb": gigabytes, "models": list(map(asdict, fitting))}, "\n".join(lines), as_json)


def _choice(name: str) -> str:
    return "" if name == "local" else name.removeprefix("local/")


@model.command("list")
@json_option
def list_models(as_json: bool) -> None:
    """List the models that have been downloaded."""
    models = models_folder(load_settings())
    kept = [{"name": name, "path": str(path), "bytes": bytes_of(path)} for name, path in weights.listed(models)]
    if as_json:
        write_json({"models": kept}, sys.stdout)
        return
    for name, path in weights.listed(models):
        print(one_line(f"{name}  {bytes_of(path) / 1e9:.1f} GB  {path}"))
    if not kept:
        note(say("no-model-downloaded"))


@model.command()
@json_option
def status(as_json: bool) -> None:
    """Show whether the server is running, and with what."""
    if not (record := shared.current(folder := ServerFolder.of_user())):
        _say({"running": False}, say("server-not-running"), as_json)
        return
    launch, pid = record.launch, int(record.keeper.split()[-1])
    left = max(0, round(folder.record.stat().st_mtime + record.idle_seconds - time.time()))
    facts = {"running": True, "pid": pid, "url": record.url, "model": launch.path, "window": launch.window}
    facts |= {"engine": launch.engine.program or "wheel", "stops_in_seconds": left}
    lines = [
        say("server-running", record.url, pid) if record.url else f"Loading, as process {pid}.",
        f"Model:  {launch.path}, with a window of {launch.window:,} tokens",
        say("engine-line", ", ".join(filter(None, (launch.engine.program, launch.engine.origin)))),
        say("server-idle", f"{left // 60}:{left % 60:02}"),
    ]
    facts["has_chores"] = is_taken(folder.chores)
    _say(facts, "\n".join(lines + [say("server-has-chores")] * bool(facts["has_chores"])), as_json)


@model.command()
@click.argument("name")
@json_option
def remove(name: str, as_json: bool) -> None:
    """Delete a model's files."""
    kept, folder = weights.folders_of(_choice(name), models_folder(load_settings())), ServerFolder.of_user()
    record = shared.current(folder)
    if record and Path(record.launch.path).parent in kept:
        call_off(folder)
        shared.stop(folder)
    for each in kept:
        shutil.rmtree(each)
    for prefix in folder.prefixes.glob("*"):
        prefix.unlink(missing_ok=True)
    _say({"removed": list(map(str, kept))}, say("removed-model", name), as_json)


def _say(facts: dict[str, Any], text: str, as_json: bool) -> None:
    if as_json:
        write_json(facts, sys.stdout)
    else:
        print("\n".join(spoken(one_line(line)) for line in text.splitlines()))
