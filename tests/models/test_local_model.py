"""`-m local`: a loopback hub, the real converter and the real llama.cpp server, on a tiny model of random weights."""

import hashlib
import json
import os
import subprocess
import sys
import time

import httpx2
import numpy as np
import pytest
from scripted_server import Raw, drop_connection

from longrein import Agent, ConfigError, Limits
from longrein.engine.agent import runner_of
from longrein.models.local.weights import weights_for
from longrein.store.holder import is_dead, this_process

GGUF = b"GGUF" + bytes(range(256)) * 400
TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant:"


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


def tiny_smollm3():
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    vocabulary = [*map(chr, printable), *(chr(256 + n) for n in range(256 - len(printable))), "ab"]
    tokenizer = {
        "model": {"vocab": {text: n for n, text in enumerate(vocabulary)}, "merges": [["a", "b"]]},
        "added_tokens": [{"id": 257, "content": "<|im_end|>", "special": True}],
    }
    config = {"model_type": "smollm3", "vocab_size": 258, "bos_token_id": 257, "eos_token_id": 257, "hidden_size": 64}
    config |= {"intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2}
    config |= {"max_position_embeddings": 8192, "rms_norm_eps": 1e-6, "rope_theta": 1e4}
    shapes = {"embed_tokens": (258, 64), "norm": (64,)}
    shapes |= {f"layers.0.{name}_layernorm": (64,) for name in ("input", "post_attention")}
    shapes |= {f"layers.0.self_attn.{name}_proj": (64, 64) for name in "qkvo"}
    shapes |= {f"layers.0.mlp.{name}_proj": (64, 64) for name in ("gate", "up", "down")}
    header, data, rng = {}, b"", np.random.default_rng(0)
    for name, shape in shapes.items():
        values = rng.normal(0, 0.02, shape).astype(np.float32) if len(shape) > 1 else np.ones(shape, np.float32)
        if name == "embed_tokens":
            values[94:] = 0  # so that it writes only ASCII
        raw = (values.view(np.uint32) >> 16).astype("<u2").tobytes()
        header[f"model.{name}.weight"] = {
            "dtype": "BF16",
            "shape": shape,
            "data_offsets": [len(data), len(data) + len(raw)],
        }
        data += raw
    encoded = json.dumps(header).encode()
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "chat_template.jinja": TEMPLATE.encode(),
        "model.safetensors": len(encoded).to_bytes(8, "little") + encoded + data,
    }


def test_the_publishers_weights_are_converted_and_served_behind_a_key(hub, tmp_path):
    hub.publish("HuggingFaceTB/SmolLM3-3B", tiny_smollm3())
    with Agent("local", tools=[], temperature=0, limits=Limits(max_output_tokens=4)) as agent:
        result = agent.run("Hi")
        model = runner_of(agent).models.first
        url = model.server().endpoint.url
        assert result.status == "budget"
        assert result.usage.output_tokens == 8
        assert result.cost == 0
        assert url.startswith("http://127.0.0.1:")
        assert httpx2.post(f"{url}/chat/completions", json={}).status_code == 401
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(url)
    assert not list((tmp_path / "models").rglob("*.safetensors"))


def test_the_server_dies_with_a_killed_longrein(hub):
    hub.publish("HuggingFaceTB/SmolLM3-3B", tiny_smollm3())
    code = (
        "import os, longrein; from longrein.engine.agent import runner_of;"
        " model = runner_of(longrein.Agent('local')).models.first; model.server();"
        "print(model._running[0].pid, flush=True); os.kill(os.getpid(), 9)"
    )
    pid = subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True).stdout.strip()
    holder, deadline = this_process().removesuffix(str(os.getpid())) + pid, time.monotonic() + 30
    while not is_dead(holder):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_file_that_llama_cpp_cannot_load_is_named(workspace):
    (workspace / "broken.gguf").write_bytes(GGUF)
    assert "could not load" in Agent("local/broken.gguf").run("Hi").error
