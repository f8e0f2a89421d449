"""`longrein model`: the local models on this machine, and the server that runs them."""

import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from longrein.cli.downloads import download_progress, sentence_model
from longrein.cli.flags import command, json_option
from longrein.cli.output import note, one_line, write_json
from longrein.cli.wiring import load_settings
from longrein.core.errors import ConfigError
from longrein.host.language import spoken
from longrein.models.choosing import models_folder
from longrein.models.local import shared, weights
from longrein.models.local.building import build
from longrein.models.local.record import ServerFolder

_USAGE = "[list | pull [NAME] | status | stop | remove NAME | build]"


@command("model")
@click.argument("words", nargs=-1, metavar=_USAGE)
@click.option("--source", type=click.Path(exists=True, path_type=Path), help="For build: a checkout of llama.cpp.")
@json_option
def model(words: Sequence[str], source: Path | None, as_json: bool) -> int:
    """Manage local models. NAME is local, a hub's ORG/REPO, or a FILE.gguf. `build` compiles an engine for this CPU."""
    settings, folder = load_settings(), ServerFolder.of_user()
    models = models_folder(settings)
    match list(words):
        case [] | ["list"]:
            _list(models, as_json)
        case ["pull", *name] if len(name) < 2:
            with download_progress() as progress:
                path = weights.weights_for(_choice("".join(name)), models, progress)
            sentence_model(settings)
            _say({"path": str(path)}, str(path), as_json)
        case ["status"]:
            _status(folder, as_json)
        case ["stop"]:
            was_running = bool(shared.current(folder))
            shared.stop(folder)
            _say({"stopped": was_running}, "Stopped." if was_running else "The local model is not running.", as_json)
        case ["remove", name]:
            kept = weights.folders_of(_choice(name), models)
            _remove(kept, folder)
            _say({"removed": list(map(str, kept))}, f"Removed {name}.", as_json)
        case ["build"]:
            note("This takes some minutes, with every core busy.")
            with download_progress() as progress:
                path = build(models, source, progress)
            _say({"path": str(path)}, f"Built {path}. The local model uses it from now on.", as_json)
        case _:
            raise ConfigError(f"Use: longrein model {_USAGE}. To ask a question that starts so, put it in quotes.")
    return 0


def _choice(name: str) -> str:
    return "" if name == "local" else name.removeprefix("local/")


def _list(models: Path, as_json: bool) -> None:
    kept = [{"name": name, "path": str(path), "bytes": path.stat().st_size} for name, path in weights.listed(models)]
    if as_json:
        write_json({"models": kept}, sys.stdout)
        return
    for name, path in weights.listed(models):
        print(one_line(f"{name}  {path.stat().st_size / 1e9:.1f} GB  {path}"))
    if not kept:
        note("No model has been downloaded. For the usual one: longrein model pull")


def _status(folder: ServerFolder, as_json: bool) -> None:
    if not (record := shared.current(folder)):
        _say({"running": False}, "The local model is not running.", as_json)
        return
    launch, pid = record.launch, int(record.keeper.split()[-1])
    left = max(0, round(folder.record.stat().st_mtime + record.idle_seconds - time.time()))
    facts = {"running": True, "pid": pid, "url": record.url, "model": launch.path, "window": launch.window}
    facts |= {"engine": launch.engine.program or "wheel", "stops_in_seconds": left}
    lines = [
        f"Running at {record.url}, as process {pid}." if record.url else f"Loading, as process {pid}.",
        f"Model:  {launch.path}, with a window of {launch.window:,} tokens",
        f"Engine: {', '.join(filter(None, (launch.engine.program, launch.engine.origin)))}",
        f"If it is not used, it stops in {left // 60}:{left % 60:02} minutes.",
    ]
    _say(facts, "\n".join(lines), as_json)


def _remove(kept: list[Path], folder: ServerFolder) -> None:
    record = shared.current(folder)
    if record and Path(record.launch.path).parent in kept:
        shared.stop(folder)
    for each in kept:
        shutil.rmtree(each)
    for prefix in folder.prefixes.glob("*"):
        prefix.unlink(missing_ok=True)


def _say(facts: dict[str, Any], text: str, as_json: bool) -> None:
    if as_json:
        write_json(facts, sys.stdout)
    else:
        print("\n".join(spoken(one_line(line)) for line in text.splitlines()))
