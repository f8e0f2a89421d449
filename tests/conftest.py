import hashlib
import json
import os
import re
import subprocess
import sys
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from scripted_server import Raw, ScriptedServer, drop_connection
from service import Served
from small_model import SmallModel

from longrein import Agent, tool
from longrein.engine.assembly import assemble
from longrein.engine.spec import Spec
from longrein.formats import libreoffice
from longrein.guards import retry
from longrein.machine.sandbox import bubblewrap
from longrein.models.local import shared
from longrein.models.local.plan import call_off
from longrein.models.local.record import ServerFolder
from longrein.tools.execution import execute
from longrein.tools.output import result_of_call

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_OUTSIDE = re.compile(
    r"^(LLM_|MODEL_|LONGREIN_|PRICE_|AGENT_|SEARXNG|HF_|MODELSCOPE_)|_(API_KEY|TOKEN|PROXY|BASE_URL)$", re.I
)


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Each test runs in an empty folder, with its own home and none of the developer's settings."""
    for name in filter(_OUTSIDE.search, list(os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("LONGREIN_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LONGREIN_MODELS", str(tmp_path / "models"))
    monkeypatch.setenv("LONGREIN_EMBEDDING_MODEL", "none")
    monkeypatch.setenv("LONGREIN_LLAMA_SERVER", "wheel")  # so that no engine is fetched
    monkeypatch.setenv("LANGUAGE", "en")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path.parent / "matplotlib"))
    monkeypatch.setattr(retry, "FIRST_WAIT_SECONDS", 0.01)
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def make_server():
    servers = []

    def make():
        servers.append(ScriptedServer())
        return servers[-1]

    yield make
    for each in servers:
        each.close()
    assert [fault for each in servers for fault in each.refusals] == []


@pytest.fixture
def server(make_server, monkeypatch):
    """The model server that the settings point at. The test fails if it was ever sent a malformed history."""
    server = make_server()
    monkeypatch.setenv("LLM_BASE_URL", server.url)
    monkeypatch.setenv("LLM_MODEL", "test-model")
    return server


@pytest.fixture
def small(server):
    """Makes the server a llama.cpp with a model of 3 billion parameters."""
    return SmallModel(server)


@pytest.fixture
def ran():
    """The calls that the `agent` fixture's tools have really carried out."""
    return []


@pytest.fixture
def make_agent(ran):
    def weather(city: str):
        ran.append(("weather", city))
        return f"{city}: 7 degrees"

    def calc(expr: str):
        ran.append(("calc", expr))
        return f"value of {expr}"

    def now():
        ran.append(("now",))
        return "noon"

    def read_file(path: str):
        ran.append(("read_file", path))
        with open(path, encoding="utf-8") as file:
            return file.read()

    def write_file(path: str, text: str):
        ran.append(("write_file", path, text))

    tools = [*(tool(each, read_only=True) for each in (weather, calc, now, read_file)), write_file]
    return lambda *model, **options: Agent(*model, **{"tools": tools} | options)


@pytest.fixture
def agent(server, make_agent):
    with make_agent() as agent:
        yield agent


@pytest.fixture
def cli():
    def run(*arguments, stdin=b"", env=None):
        done = subprocess.run(
            [sys.executable, "-m", "longrein", *arguments],
            input=stdin,
            capture_output=True,
            env=os.environ | (env or {}),
            timeout=120,
        )
        out, err = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in err
        return SimpleNamespace(code=done.returncode, out=out, err=err, json=lambda: json.loads(out))

    return run


@pytest.fixture
def sandbox():
    if (problem := bubblewrap.problem()) and not os.environ.get("REQUIRE_PROGRAMS"):
        pytest.skip(problem)
    assert problem is None


@pytest.fixture
def office(tmp_path_factory):
    """Has LibreOffice open files and save them in a format, with every formula worked out anew. Gives the new paths."""
    if not (program := libreoffice.program()) and not os.environ.get("REQUIRE_PROGRAMS"):
        pytest.skip("LibreOffice is not installed")

    def convert(ending, *paths):
        folder = tmp_path_factory.mktemp("office")
        (folder / "user").mkdir()
        (folder / "user/registrymodifications.xcu").write_text(
            '<oor:items xmlns:oor="http://openoffice.org/2001/registry">'
            '<item oor:path="/org.openoffice.Office.Calc/Formula/Load">'
            '<prop oor:name="OOXMLRecalcMode"><value>0</value></prop></item></oor:items>'
        )
        command = [program, f"-env:UserInstallation={folder.as_uri()}", "--headless", "--convert-to", ending]
        subprocess.run([*command, "--outdir", folder, *paths], capture_output=True, check=True, timeout=150)
        return [folder / Path(path).with_suffix(f".{ending.partition(':')[0]}").name for path in paths]

    return convert


@pytest.fixture
def no_office(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("PATH", str(tmp_path_factory.mktemp("empty")))


@pytest.fixture
def acting(server):
    """Runs one step of calls with the built-in tools, and gives the agent and the result."""

    def run(*steps, request="Go", session=None, **options):
        server.steps[:] = steps
        server.script(then="Done.")
        agent = Agent(**options)
        return agent, agent.run(request, session=session)

    return run


@pytest.fixture(scope="session")
def postgres():
    """A real server of our own on loopback, with a `url` that lacks only a database's name."""
    script = Path(__file__).parents[1] / "scripts/postgres"
    with subprocess.Popen([script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        url = process.stdout.readline().strip()
        if not url and not os.environ.get("REQUIRE_PROGRAMS"):
            pytest.skip("PostgreSQL is not installed")
        assert url

        def restart():
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == "restarted\n"

        yield SimpleNamespace(url=url, restart=restart)


@pytest.fixture
def database_url(postgres):
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgres.url}/postgres", autocommit=True) as db:
        db.execute(f"CREATE DATABASE {name}")
    return f"{postgres.url}/{name}"


@pytest.fixture
def use():
    """Runs a built-in tool by hand, under the settings as they are at that moment."""

    def run(name, /, timeout=60, **arguments):
        found = assemble(Spec(model="demo", only=[name])).host.tools.find(name)
        text = result_of_call(execute(found, found.checked(arguments), timeout)).text
        return json.loads(text) if text.startswith("{") else text

    return run


@pytest.fixture
def serve(server):
    started = []

    def start(*arguments):
        started.append(Served(*arguments))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture
def hub(make_server, monkeypatch):
    hub = make_server()
    hub.ranges = []
    monkeypatch.setenv("HF_ENDPOINT", hub.origin)

    def publish(repo, files, most=None):
        hub.routes[f"/api/models/{repo}/tree/main"] = [
            {"type": "file", "path": name, "size": len(data), "lfs": {"oid": hashlib.sha256(data).hexdigest()}}
            for name, data in files.items()
        ]
        for name, data in files.items():

            def send(_, headers, data=data):
                start = int(headers.get("Range", "bytes=0-")[6:-1])
                hub.ranges.append(start)
                return Raw([data[start:most], *[drop_connection] * bool(most)], 206 if start else 200)

            hub.routes[f"/{repo}/resolve/main/{name}"] = Raw([], 302, {"Location": f"/cdn/{name}"})
            hub.routes[f"/cdn/{name}"] = send

    hub.publish = publish
    return hub


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The folder of the local model's server, which is stopped afterwards."""
    for name in ("XDG_CACHE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "cache"))
    yield (folder := ServerFolder.of_user())
    call_off(folder)
    shared.stop(folder)


@pytest.fixture
def tiny(hub):
    from tiny_model import tiny_smollm3

    hub.publish("HuggingFaceTB/SmolLM3-3B", tiny_smollm3())
