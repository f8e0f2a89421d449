"""How a model is known to be small, and how a server holds its reply to a schema."""

from dataclasses import dataclass

import pytest
from scripted_server import error

from longrein import Agent
from longrein.models.draft import Draft
from longrein.models.size import is_small


@dataclass
class Count:
    units: int


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *(
            (name, True)
            for name in (
                "qwen3:8b",
                "Qwen/Qwen2.5-0.5B-Instruct",
                "/m/smollm3-q4_0.gguf",
                "gemma3:270m",
                "gemma-3n-e4b",
                "qwen3.5:4b",
                "Qwen3-4B-Thinking-2507",
                "llama3.2:latest",
            )
        ),
        *(
            (name, False)
            for name in (
                "qwen3-30b-a3b",
                "mixtral-8x7b",
                "gpt-4o-mini",
                "qwen-turbo-1m",
                "test-model",
                "llama-70b-4bit",
                "Qwen/Qwen3.5-9B",
                "qwen3:4b-instruct-2507-q4_K_M",
            )
        ),
    ],
)
def test_help_goes_by_family_and_then_by_size(name, expected):
    assert is_small(name) == expected


@pytest.mark.parametrize(("times", "is_circling"), [(2, False), (4, True)])
def test_a_phrase_may_come_twice_before_a_reply_counts_as_circling(times, is_circling):
    phrase = " ".join(map(str, range(1000, 1056)))
    assert Draft(print, text=["-" * 500, *[phrase] * times]).is_circling == is_circling


@pytest.mark.parametrize("provider", ["ollama", "llamacpp", "vllm", "lmstudio"])
def test_typed_output_is_constrained_on_a_server_that_can(server, monkeypatch, provider):
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", server.url)
    server.script('{"units": 3}')
    assert Agent(f"{provider}/large", tools=[]).run("How many?", output=Count).output == Count(3)
    assert server.requests[0]["response_format"]["json_schema"]["schema"]["required"] == ["units"]


def test_a_server_that_refuses_a_schema_is_asked_without_one(server, monkeypatch):
    monkeypatch.setenv("VLLM_BASE_URL", server.url)
    server.script(error(400, "response_format is not supported"), '{"units": 3}')
    assert Agent("vllm/large", tools=[]).run("How many?", output=Count).output == Count(3)
    assert "response_format" not in server.requests[1]
