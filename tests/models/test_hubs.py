"""Fetching a model from a loopback stand-in for Hugging Face, a mirror or ModelScope."""

import hashlib
from pathlib import Path

import pytest
from scripted_server import Raw, whole

from longrein import Agent, ConfigError
from longrein.core.abort import Abort
from longrein.engine.agent import runner_of
from longrein.models.local import hub as hubs
from longrein.models.local.recommended import fitting_in
from longrein.models.local.weights import weights_for

pytestmark = pytest.mark.usefixtures("folder")
GGUF = b"GGUF" + bytes(range(256)) * 400
LISTING = "/api/models/org/repo/tree/main"


def fetch(choice, tmp_path):
    return weights_for(choice, tmp_path / "models", lambda *_: None)


def test_the_four_bit_file_is_fetched_once(hub, tmp_path):
    hub.publish(
        "ggml-org/SmolLM3-3B-GGUF", {"m-f16.gguf": b"GGUF", "m-Q4_K_M.gguf": GGUF, "mmproj-Q4_K_M.gguf": b"GGUF"}
    )
    assert fetch("", tmp_path).read_bytes() == GGUF
    hub.routes.clear()
    assert fetch("", tmp_path).name == "m-Q4_K_M.gguf"


def test_an_interrupted_download_resumes(hub, tmp_path):
    hub.publish("org/repo", {"m.gguf": GGUF}, most=5000)
    with pytest.raises(ConfigError, match="Run again to carry it on"):
        fetch("org/repo", tmp_path)
    hub.publish("org/repo", {"m.gguf": GGUF})
    assert fetch("org/repo", tmp_path).read_bytes() == GGUF
    assert hub.ranges[-1] == 5000


def test_a_damaged_download_is_not_used(hub, tmp_path):
    hub.publish("org/repo", {"m.gguf": GGUF})
    hub.routes["/cdn/m.gguf"] = Raw([GGUF[::-1]])
    with pytest.raises(ConfigError, match="damaged"):
        fetch("org/repo", tmp_path)


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("org/absent", "does not offer"),
        ("org/other", "no GGUF"),
        ("absent.gguf", "Cannot open"),
        ("../x", "not a model"),
    ],
)
def test_a_wrong_choice_is_named(hub, tmp_path, choice, cause):
    hub.publish("org/other", {"config.json": b'{"model_type": "bert"}'})
    with pytest.raises(ConfigError, match=cause):
        fetch(choice, tmp_path)


def test_models_are_pulled_listed_and_removed(hub, cli, workspace):
    hub.publish("org/repo-GGUF", {"m.gguf": GGUF})
    path = Path(cli("model", "pull", "org/repo").out.strip())
    assert [each["name"] for each in cli("model", "list", "--json").json()["models"]] == ["local/org/repo-GGUF"]
    (workspace / "mine.gguf").write_bytes(GGUF)
    assert "has not downloaded" in cli("model", "remove", "mine.gguf").err
    assert cli("model", "remove", "local/org/repo").code == 0
    assert not path.exists()
    assert (workspace / "mine.gguf").exists()


def test_the_disk_is_checked_before_the_first_byte(hub, tmp_path):
    hub.routes["/api/models/org/repo/tree/main"] = [{"type": "file", "path": "m.gguf", "size": 10**18}]
    with pytest.raises(ConfigError, match="GB more"):
        fetch("org/repo", tmp_path)


def test_a_mirrors_later_pages_are_read_from_the_mirror(hub, make_server, tmp_path):
    hub.publish("org/repo", {"m.gguf": GGUF})
    original, last = make_server(), hub.routes[LISTING]
    first = whole([], Link=f'<{original.origin}{LISTING}?recursive=true&cursor=2>; rel="next"')
    hub.routes[LISTING] = lambda query, _: last if "cursor" in query else first
    assert fetch("org/repo", tmp_path).read_bytes() == GGUF
    assert original.paths == []


FILES = {
    "mtp-m-Q4_K_M.gguf": b"GGUF",
    "drafts/eagle3-m-Q4_K_M.gguf": b"GGUF",
    "split/m-UD-Q4_K_M-00001-of-00002.gguf": b"GGUF",
    "split/m-UD-Q4_K_M-00002-of-00002.gguf": GGUF * 2,
    "m-Q4_K_M.gguf": GGUF,
    "m-Q8_0.gguf": GGUF,
    "m-IQ4_XS.gguf": GGUF,
}


@pytest.mark.parametrize(
    ("ending", "names"),
    [
        ("", ["m-Q4_K_M.gguf"]),
        (":q8_0", ["m-Q8_0.gguf"]),
        (":UD-Q4_K_M", ["m-UD-Q4_K_M-00001-of-00002.gguf", "m-UD-Q4_K_M-00002-of-00002.gguf"]),
    ],
)
def test_the_model_is_the_quantisation_that_is_named_and_never_a_draft_or_one_shard(hub, tmp_path, ending, names):
    hub.publish("org/repo", FILES)
    path = fetch(f"org/repo{ending}", tmp_path)
    assert (path.name, sorted(each.name for each in path.parent.glob("*.gguf"))) == (names[0], names)


def test_quantisations_are_kept_apart_and_an_absent_one_is_named(hub, cli):
    hub.publish("org/repo", FILES)
    assert "It has: IQ4_XS, Q4_K_M, Q8_0, UD-Q4_K_M." in cli("model", "pull", "org/repo:Q4_XS").err
    for name in ("org/repo", "org/repo:q8_0"):
        cli("model", "pull", name)
    assert cli("model", "remove", "org/repo").code == 0
    assert [each["name"] for each in cli("model", "list", "--json").json()["models"]] == ["local/org/repo:Q8_0"]


def test_a_split_model_is_as_large_as_all_its_shards(workspace):
    (workspace / "m-00001-of-00002.gguf").write_bytes(GGUF)
    with (workspace / "m-00002-of-00002.gguf").open("wb") as sparse:
        sparse.truncate(9 * 10**9)
    assert not runner_of(Agent("local/m-00001-of-00002.gguf")).models.first.profile(Abort()).small


@pytest.mark.parametrize("saved", [b"hf_saved\n", b"\xef\xbb\xbfhf_saved\r\n"])
def test_a_saved_token_is_sent_to_the_hub_alone(hub, make_server, tmp_path, monkeypatch, saved):
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    (tmp_path / "token").write_bytes(saved)
    hub.publish("org/repo", {"m.gguf": GGUF})
    elsewhere, seen = make_server(), []
    elsewhere.routes["/m"] = lambda _, headers: seen.append(headers.get("Authorization")) or Raw([GGUF])
    redirect = Raw([], 302, {"Location": f"{elsewhere.origin}/m"})
    hub.routes["/org/repo/resolve/main/m.gguf"] = lambda _, headers: seen.append(headers["Authorization"]) or redirect
    fetch("org/repo", tmp_path)
    assert seen == ["Bearer hf_saved", None]


def test_a_limit_on_requests_is_waited_out_or_named(hub, tmp_path):
    hub.publish("org/repo", {"m.gguf": GGUF})
    replies, tasks = iter([whole({}, 429, RateLimit='"api";r=0;t=1'), hub.routes[LISTING]]), []
    hub.routes[LISTING] = lambda *_: next(replies)
    weights_for("org/repo", tmp_path / "models", lambda task, *_: tasks.append(task))
    assert tasks[0].startswith("Waiting 1 s")
    hub.routes[LISTING] = whole({}, 429, RateLimit='"api";r=0;t=9000')
    with pytest.raises(ConfigError, match=r"too many requests.*HF_TOKEN"):
        fetch("org/repo", tmp_path / "again")


@pytest.fixture
def modelscope(make_server):
    server = make_server()
    entry = {"Path": "m.gguf", "Size": len(GGUF), "Sha256": hashlib.sha256(GGUF).hexdigest(), "Type": "blob"}
    server.routes["/api/v1/models/org/repo/repo/files"] = {"Data": {"Files": [{"Path": "a", "Type": "tree"}, entry]}}
    server.routes["/models/org/repo/resolve/master/m.gguf"] = Raw([GGUF])
    return server


def test_modelscope_is_used_where_it_is_set(modelscope, tmp_path, monkeypatch):
    monkeypatch.setenv("MODELSCOPE_ENDPOINT", modelscope.origin)
    assert fetch("org/repo", tmp_path).read_bytes() == GGUF


def test_modelscope_stands_in_only_for_a_hub_that_cannot_be_reached(modelscope, make_server, tmp_path, monkeypatch):
    monkeypatch.setattr(hubs, "MODELSCOPE", modelscope.origin)
    monkeypatch.setattr(hubs, "HUGGING_FACE", (first := make_server()).origin)
    with pytest.raises(ConfigError, match="does not offer"):
        fetch("org/repo", tmp_path)
    first.close()
    assert fetch("org/repo", tmp_path).read_bytes() == GGUF


def test_the_recommended_models_fit_the_memory_and_say_whether_they_were_measured(cli):
    assert [[each.name for each in fitting_in(size)] for size in (3, 6)] == [[], ["local"]]
    assert "9B" in fitting_in(15.5)[0].name
    said = cli("model", "recommend", "--json").json()
    assert all(each["memory"] <= said["memory_gb"] for each in said["models"])
    assert all(each["is_measured"] == (each["name"] == "local") for each in said["models"])
