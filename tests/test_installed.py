"""Longrein with no extras, in an environment of its own. `scripts/check-package` makes that, and runs these."""

import os
import re
import subprocess
from pathlib import Path

import httpx2
import pexpect
import pytest

LONGREIN = os.environ.get("INSTALLED_LONGREIN", "")
CONSOLE = Path(__file__).parents[1] / "src/longrein/server/console"
pytestmark = pytest.mark.skipif(not LONGREIN, reason="scripts/check-package runs it")


def run(*arguments, **variables):
    options = {"env": os.environ | variables, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    done = subprocess.run([LONGREIN, *arguments], **options)
    return done.stdout + done.stderr


def test_the_chat_answers():
    chat = pexpect.spawn(LONGREIN, ["-m", "demo"], encoding="utf-8", env=os.environ | {"TERM": "xterm"})
    chat.expect("›")
    chat.send("What is 48213 * 977?\r")
    chat.expect("= 47104101")
    chat.expect("›")
    chat.sendeof()
    chat.expect(pexpect.EOF)
    assert chat.wait() == 0


def test_the_whole_console_is_served():
    command = [LONGREIN, "serve", "-m", "demo", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service:
        try:
            address, _, token = service.stdout.readline().strip().partition("#token=")
            with httpx2.Client(base_url=address, headers={"Authorization": f"Bearer {token}"}) as client:
                for file in filter(Path.is_file, CONSOLE.rglob("*")):
                    assert client.get(f"console/{file.relative_to(CONSOLE)}").content == file.read_bytes()
                reply = client.post("v1/chat/completions", json={"messages": [{"role": "user", "content": "3+5"}]})
                assert "3+5 = 8" in reply.text
        finally:
            service.terminate()


def test_the_starter_suite_is_there():
    assert re.search(r"starter on demo: \d+/\d+ passed", run("eval", "-m", "demo"))


@pytest.mark.parametrize(
    ("extra", "arguments", "variables"),
    [
        ("local", ["-m", "local", "Hi"], {}),
        ("data", ["tool", "sql_schema"], {}),
        ("data", ["doctor", "-m", "demo"], {}),
        ("mcp", ["-m", "demo", "--mcp", "mcp.json", "Hi"], {}),
        ("fleet", ["worker", "-m", "demo"], {}),
        ("fleet", ["sessions"], {"LONGREIN_DATABASE_URL": "postgresql://127.0.0.1:1/none"}),
        ("embeddings", ["memory"], {"LONGREIN_EMBEDDING_MODEL": "some/model"}),
        ("otel", ["-m", "demo", "Hi"], {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:1"}),
    ],
)
def test_a_missing_extra_gives_the_command_that_installs_it(extra, arguments, variables):
    Path("mcp.json").write_text('{"mcpServers": {"a": {"command": "true"}}}')
    Path("sales.csv").write_text("amount\n1\n")
    said = run(*arguments, **variables).replace('\\"', '"')
    assert re.search(rf'{Path(LONGREIN).parent}/python[\d.]* -m pip install "longrein\[{extra}\]"', said), said
