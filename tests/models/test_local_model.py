"""`-m local`: a loopback hub, the real converter and the real llama.cpp server, on a tiny model of random weights."""

import os
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest
from msgspec.structs import replace
from waiting import eventually

from longrein import Agent, ConfigError, Limits
from longrein.core.abort import Abort
from longrein.core.messages import Message
from longrein.core.protocols import Request, Shortcut
from longrein.engine.agent import runner_of
from longrein.machine.holder import this_process
from longrein.machine.settings import Settings
from longrein.models.local import shared
from longrein.models.local.engines import best_engine
from longrein.models.local.template import with_optional_date
from longrein.models.local.weights import weights_for

pytestmark = pytest.mark.usefixtures("folder")
GGUF = b"GGUF" + bytes(range(256)) * 400


def fetch(choice, tmp_path):
    return weights_for(choice, tmp_path / "models", lambda *_: None)


def ask(**options):
    return Agent("local", tools=[], limits=Limits(max_output_tokens=4), **options).run("Hi")


def processes_of(folder):
    """Both the keeper and the engine have the folder among their arguments."""
    found = []
    for entry in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if os.fsencode(folder.root) in entry.read_bytes():
                found.append(int(entry.parent.name))
    return sorted(found)


def test_the_publishers_weights_are_converted_and_served_behind_a_key(tiny, tmp_path, folder):
    result, url = ask(), folder.read().url
    assert result.usage.output_tokens == 8
    assert result.cost == 0
    assert url.startswith("http://127.0.0.1:")
    assert httpx2.post(f"{url}/v1/chat/completions", json={}).status_code == 401
    assert folder.record.stat().st_mode & 0o077 == 0
    assert not list((tmp_path / "models").rglob("*.safetensors"))


def test_commands_that_start_together_share_one_server_until_it_is_stopped(tiny, cli, folder):
    arguments = ("-m", "local", "--tools", "", "--max-output-tokens", "4", "--json", "Hi")
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: cli(*arguments), range(3)))
    assert [each.json()["usage"]["output_tokens"] for each in answers] == [8, 8, 8]
    assert sum("Loading the model" in each.err for each in answers) == 1
    assert len(processes_of(folder)) == 2
    assert cli("model", "status", "--json").json()["pid"] in processes_of(folder)
    assert cli("model", "stop").out == "Stopped.\n"
    assert processes_of(folder) == []
    assert "not running" in cli("model", "status").out


@pytest.mark.parametrize("which", ["keeper", "engine"])
def test_a_crash_is_put_right(tiny, folder, which):
    ask()
    keeper = int(folder.read().keeper.split()[-1])
    os.kill(next(pid for pid in processes_of(folder) if (pid == keeper) == (which == "keeper")), signal.SIGKILL)
    eventually(lambda: not processes_of(folder))
    assert ask().usage.output_tokens == 8


@pytest.mark.parametrize("fault", ["damaged", "another program's process", "an older version"])
def test_a_stale_record_is_replaced(tiny, folder, fault):
    ask()
    old = folder.read()
    if fault == "damaged":
        folder.record.write_text("{")
    elif fault == "an older version":
        folder.write(replace(old, launch=replace(old.launch, version="0.0.1")))
    else:
        shared.stop(folder)
        folder.write(replace(old, keeper=this_process()))
    assert ask().usage.output_tokens == 8
    assert folder.read().key != old.key
    assert len(processes_of(folder)) == 2


def test_an_idle_server_stops(tiny, folder):
    ask()
    os.utime(folder.record, (0, 0))
    eventually(lambda: not processes_of(folder))
    assert not folder.record.exists()


def side_question(text, **more):
    model, waits = runner_of(Agent("local")).models.first, []
    turns = [Message("user", "An example. " * 30), Message("assistant", "Yes."), Message("user", text)]
    request = Request(model=model, instructions="Sort.", messages=turns, aside="sort 1", max_output_tokens=2, **more)
    model.complete(request, lambda kind, text: waits.append(text) if kind == "wait" else None, Abort())
    return waits


def test_a_cold_start_does_not_read_a_fixed_prompt_again(tiny, folder):
    first = side_question("My password is hunter2.")
    [saved] = folder.prefixes.iterdir()
    shared.stop(folder)
    second = side_question("Something else.")
    assert first[0] == second[0] == "loading"
    assert len([each for each in first if each not in ("loading", "reading 0%", "reading 100%")]) >= 3
    assert second.count("reading 0%") == 1
    assert list(folder.prefixes.iterdir()) == [saved]
    eventually(lambda: "prompt eval time" in folder.log.read_text())  # the server writes its log after it has replied
    assert max(map(int, re.findall(r"prompt eval time =.*?/ *(\d+) tokens", folder.log.read_text()))) < 40


def test_a_damaged_prefix_is_read_again(tiny, folder):
    side_question("One.")
    [saved] = folder.prefixes.iterdir()
    size = saved.stat().st_size
    shared.stop(folder)
    saved.write_bytes(saved.read_bytes()[:100])
    side_question("Two.")
    assert saved.stat().st_size == size


def test_the_days_date_can_be_left_out_of_a_template(tiny, tmp_path):
    assert '("not given" if undated is defined else strftime_now("%d"))' in with_optional_date(fetch("", tmp_path))


def test_a_server_on_the_path_is_preferred_to_the_wheel(tmp_path, monkeypatch):
    (program := tmp_path / "llama-server").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert best_engine(Settings.load(), tmp_path).program == ""
    monkeypatch.delenv("LONGREIN_LLAMA_SERVER")
    assert best_engine(Settings.load(), tmp_path).program == str(program)
    monkeypatch.setenv("LONGREIN_LLAMA_SERVER", "absent")
    with pytest.raises(ConfigError, match="no program"):
        best_engine(Settings.load(), tmp_path)


@pytest.mark.skipif(not (shutil.which("cmake") and shutil.which("c++")), reason="needs cmake and a compiler")
def test_a_build_becomes_the_engine(cli, tmp_path, workspace, monkeypatch):
    (workspace / "main.cpp").write_text("int main() {}")
    project = "cmake_minimum_required(VERSION 3.14)\nproject(x CXX)\nadd_executable(llama-server main.cpp)"
    (workspace / "CMakeLists.txt").write_text(project)
    assert "Compiling: 100%" in cli("model", "build", "--source", ".").err
    monkeypatch.delenv("LONGREIN_LLAMA_SERVER")
    assert best_engine(Settings.load(), tmp_path / "models").origin == "built for this CPU"


def test_a_file_that_llama_cpp_cannot_load_is_named(workspace):
    (workspace / "broken.gguf").write_bytes(GGUF)
    assert "could not load" in Agent("local/broken.gguf").run("Hi").error


def test_a_healthy_server_outlives_requests_back_to_back_and_a_failed_probe(tiny, folder, monkeypatch):
    ask()
    key, answers, failures = folder.read().key, shared._answers, iter([False, False])
    monkeypatch.setattr(shared, "_answers", lambda record: next(failures, True) and answers(record))
    for _ in range(20):
        side_question("Again.")
    assert folder.read().key == key


def test_a_shortcut_may_lead_to_a_longer_one(tiny, folder):
    turns, asked = [Message("user", "Short."), Message("assistant", "Yes.")], []
    longer = Shortcut("Sort.", turns * 2, lambda said: asked.append(said) or True)
    side_question("One.", shortcut=Shortcut("Sort.", turns, lambda _: longer))
    assert (len(asked), len(list(folder.prefixes.iterdir()))) == (1, 2)


@pytest.mark.parametrize("will_do", [True, False])
def test_a_long_prompt_is_first_read_only_if_its_shortcut_will_not_do(tiny, folder, will_do):
    asked = []
    shortcut = Shortcut(
        "Sort.", [Message("user", "Short."), Message("assistant", "Yes.")], lambda said: asked.append(said) or will_do
    )
    side_question("One.", shortcut=shortcut)
    assert len(list(folder.prefixes.iterdir())) == (1 if will_do else 2)
    side_question("Two.", shortcut=shortcut)
    assert len(asked) == (2 if will_do else 1)
