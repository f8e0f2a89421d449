"""What the local model does while idle: it reads its prompts ahead, and gets a faster engine."""

import hashlib
import io
import os
import shutil
import tarfile
import threading

import psutil
import pytest
from msgspec.structs import replace
from scripted_server import Raw
from waiting import eventually

from longrein import Agent, Limits
from longrein.core.abort import Abort
from longrein.core.messages import Message
from longrein.core.protocols import Request
from longrein.engine.agent import runner_of
from longrein.machine.settings import Settings
from longrein.machine.turns import is_taken
from longrein.models.local import release
from longrein.models.local.build import Build
from longrein.models.local.chores import Chores
from longrein.models.local.engines import RELEASE, best_engine, released_program
from longrein.models.local.plan import call_off
from longrein.models.local.tuning import Tuning

pytestmark = pytest.mark.usefixtures("folder")


def fall_quiet(folder):
    os.utime(folder.wanted, (0, 0))


def ask_with_two_more_to_come():
    model = runner_of(Agent("local")).models.first
    turns = [Message("user", "An example."), Message("assistant", "Yes."), Message("user", "Mine.")]
    request = Request(model=model, instructions="Sort.", messages=turns, aside="sort 1", max_output_tokens=2)
    later = [replace(request, instructions=name) for name in ("Find.", "Read.")]
    model.complete(replace(request, later=lambda: later), lambda *_: None, Abort())
    return later


def test_the_other_prompts_are_read_once_the_model_is_idle(tiny, folder):
    later = ask_with_two_more_to_come()
    eventually(lambda: is_taken(folder.chores))
    assert len(list(folder.prefixes.iterdir())) == 1
    fall_quiet(folder)
    eventually(lambda: not is_taken(folder.chores))
    saved = set(folder.prefixes.iterdir())
    later[1].model.complete(later[1], lambda *_: None, Abort())
    assert len(saved) == 3
    assert set(folder.prefixes.iterdir()) == saved


def test_stopping_the_model_stops_its_chores(tiny, folder, cli):
    ask_with_two_more_to_come()
    eventually(lambda: cli("model", "status", "--json").json()["has_chores"])
    cli("model", "stop")
    assert not is_taken(folder.chores)
    assert len(list(folder.prefixes.iterdir())) == 1


@pytest.fixture
def publish(make_server, monkeypatch, tmp_path):
    """Offers a script as llama.cpp's release, and gives the `Tuning` that would fetch it."""
    mirror = make_server()
    monkeypatch.delenv("LONGREIN_LLAMA_SERVER")
    monkeypatch.setenv("LONGREIN_ENGINE_URL", mirror.origin)
    monkeypatch.setenv("PATH", "")  # so that there is no cmake, and nothing is built

    def offer(script, served=None):
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
            entry = tarfile.TarInfo(f"llama-{RELEASE}/llama-server")
            entry.size, entry.mode = len(data := f"#!/bin/sh\n{script}\n".encode()), 0o755
            archive.addfile(entry, io.BytesIO(data))
        known = ("any.tar.gz", packed.tell(), hashlib.sha256(packed.getvalue()).hexdigest())
        monkeypatch.setattr(release, "ARCHIVES", dict.fromkeys(release.ARCHIVES, known))
        mirror.routes[f"/{RELEASE}/llama-{RELEASE}-bin-any.tar.gz"] = Raw([served or packed.getvalue()])
        return Tuning.unless_chosen(Settings.load(), tmp_path / "models")

    return offer


def test_the_release_becomes_the_engine(publish, folder, tmp_path):
    (tuning := publish("true")).download()
    assert best_engine(Settings.load(), tmp_path / "models").origin == f"llama.cpp's release {RELEASE}"
    assert not tuning.is_due


@pytest.mark.parametrize(
    ("script", "served", "cause"),
    [("true", b"x" * 900, "damaged"), ("echo GLIBC not found >&2; exit 1", None, "GLIBC")],
)
def test_one_that_is_damaged_or_does_not_start_is_not_used_nor_fetched_again(publish, tmp_path, script, served, cause):
    (tuning := publish(script, served)).download()
    assert best_engine(Settings.load(), tmp_path / "models").program == ""
    assert cause in tuning.failures()[0]
    assert not tuning.is_due


def test_one_that_cannot_load_the_model_gives_way_to_the_wheel(publish, tiny, tmp_path):
    (tuning := publish('[ "$1" = --list-devices ] || { echo " E no Vulkan driver"; exit 1; }')).download()
    assert Agent("local", tools=[], limits=Limits(max_output_tokens=4)).run("Hi").usage.output_tokens == 8
    assert not released_program(tmp_path / "models").exists()
    assert "no Vulkan driver" in tuning.failures()[0]


def test_the_engine_is_asked_for_while_the_model_downloads(publish, hub, cli, folder):
    tuning = publish("true")  # under a name that the command's own process does not know
    hub.publish("org/repo", {"m.gguf": b"GGUF"})
    cli("model", "pull", "org/repo")
    eventually(lambda: "does not offer llama-" in "".join(tuning.failures()))


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")
def test_a_build_is_suspended_while_the_model_is_wanted_and_ends_when_called_off(folder, tmp_path, workspace):
    (workspace / "CMakeLists.txt").write_text("execute_process(COMMAND sleep 987)")
    folder.make()
    (folder.chores / "plan.json").touch()
    ended = []

    def build():
        try:
            Build(tmp_path / "models", lambda *_: None, Chores(folder)._give_way).run(workspace)
        except BaseException as error:
            ended.append(type(error).__name__)

    (building := threading.Thread(target=build)).start()
    eventually(lambda: any(each.name() == "sleep" for each in psutil.Process().children(recursive=True)))
    [sleeper] = [each for each in psutil.Process().children(recursive=True) if each.name() == "sleep"]
    folder.wanted.touch()
    eventually(lambda: sleeper.status() == psutil.STATUS_STOPPED)
    fall_quiet(folder)
    eventually(lambda: sleeper.status() != psutil.STATUS_STOPPED)
    call_off(folder)
    building.join()
    assert ended == ["Aborted"]
    eventually(lambda: not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE)
