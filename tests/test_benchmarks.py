"""The benchmarks' scoring, and that each adapter runs."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from scripted_server import call, calls

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
ERRANDS = Path(__file__).parents[2] / "shared/errands"


def run(script, *arguments):
    command = [sys.executable, BENCHMARKS / script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120).stdout


@pytest.fixture
def lenient_server(server, monkeypatch):
    """The bare loop sends no system message."""
    monkeypatch.setattr("scripted_server.history_fault", lambda *_: None)
    return server


@pytest.mark.parametrize("harness", ["bare", "longrein"])
def test_bfcl_scores_by_the_leaderboards_rules(lenient_server, workspace, harness):
    schema = {"type": "dict", "properties": {"city": {"type": "string"}, "km": {"type": "float"}}, "required": ["city"]}
    function = {"name": "map.near", "description": "Places nearby.", "parameters": schema}
    truth = [{"map.near": {"city": ["New York, NY"], "km": ["", 5.0]}}]
    good = {"city": "new york NY"}
    replies = {
        "simple_python": call("map_near", **good),
        "live_simple": call("map_near", **good, km=5),
        "multiple": call("map_near", **good, km=6),
        "parallel": calls(("map_near", good), ("map_near", good)),
        "parallel_multiple": "No call.",
        "irrelevance": "No call.",
    }
    (workspace / "possible_answer").mkdir()
    for name in replies:
        case = {"id": name, "question": [[{"role": "user", "content": "Near?"}]], "function": [function]}
        (workspace / f"BFCL_v4_{name}.json").write_text(json.dumps(case))
        (workspace / f"possible_answer/BFCL_v4_{name}.json").write_text(json.dumps({"id": name, "ground_truth": truth}))
    lenient_server.script(*replies.values())
    lines = run("bfcl.py", ".", "--harness", harness, "--url", lenient_server.url, "--out", "o.jsonl").splitlines()
    assert [line.split()[1] for line in lines] == ["1/1", "1/1", "0/1", "0/1", "0/1", "1/1", "3/6"]


@pytest.mark.parametrize("harness", ["bare", "longrein"])
def test_gsm8k_takes_the_last_number_and_resumes(lenient_server, workspace, harness):
    (workspace / "g.jsonl").write_text('{"question": "Q", "answer": "So\\n#### 1,200"}\n' * 2)
    lenient_server.script(call("calculate", expression="600*2"), "2 boxes cost $1,200.", "1200 or 7.")
    for _ in range(2):
        assert "1/2  failed: 2" in run(
            "gsm8k.py", "g.jsonl", "--harness", harness, "--url", lenient_server.url, "--out", "o"
        )
    assert len(lenient_server.requests) == 3


@pytest.mark.skipif(not ERRANDS.is_dir(), reason="the errands are not part of the project")
def test_the_errands_run_with_their_stand_in():
    assert "2/2 passed" in run("errands.py", ERRANDS, "-m", "demo", "--only", "add,search")


@pytest.fixture
def peers(monkeypatch):
    """The modules of the side-by-side benchmarks, with this environment's Longrein as the contender."""
    monkeypatch.syspath_prepend(BENCHMARKS / "peers")
    modules = SimpleNamespace(
        **{name: import_module(name) for name in ("contenders", "faults", "overhead", "scripted")}
    )
    modules.longrein = modules.contenders.Contender("Longrein", Path(sys.executable).parent)
    with modules.scripted.Server() as modules.server:
        yield modules
        modules.server.shutdown()


def test_longrein_gets_through_every_fault_that_needs_no_long_wait(peers):
    cases = [case for case in peers.faults.CASES if not case.waits]
    with ThreadPoolExecutor(2) as pool:
        verdicts = pool.map(lambda case: peers.faults.verdict(case, peers.longrein, peers.server, True), cases)
    assert [case.name for case, verdict in zip(cases, verdicts, strict=True) if verdict != "✓"] == []


def test_the_store_is_within_three_times_its_results_and_linear(peers, tmp_path):
    rows = peers.overhead.stores(peers.server, [peers.longrein], tmp_path, longest=250).splitlines()[2:]
    short, long = (float(row.split("|")[-2]) for row in rows)
    assert long <= short <= 3
