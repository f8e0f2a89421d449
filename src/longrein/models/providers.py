"""What differs between providers, as data. Code reads these fields and never asks which provider it has."""

import re
from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct, field
from msgspec.structs import replace

from longrein.core.messages import Json
from longrein.core.words import say
from longrein.models import thinking

WireName = Literal["chat", "messages", "responses"]


class Provider(Struct, frozen=True):
    name: str
    url: str = ""
    key_variables: tuple[str, ...] = ()
    other_hosts: str = ""  # a pattern
    model_names: str = ""  # a pattern, by which its models are known behind a gateway
    self_hosted: bool = False  # free, keyless by default, and asked what it is running
    takes_turns: bool = False  # as it comes, it works on one request at a time, or gains little from more
    price_list: str = ""  # its id in genai-prices, or in `prices`
    priced_otherwise: str = ""  # a pattern for its addresses at which that list does not hold
    window: int | None = None
    window_advice: str = "Raise the server's context length"
    throttled: str = ""  # a pattern for a throttle that reads like an empty account

    wire: WireName = "chat"
    token_field: str = "max_tokens"
    takes_temperature: bool = True
    takes_stream_options: bool = True
    must_stream: bool = False
    text_tools: bool = False  # tools are described and called in plain text
    takes_schema: bool = False  # it can hold a reply to a JSON Schema
    takes_json_mode: bool = False  # it can hold one to some JSON object, at least
    obeys_tool_choice: bool = False  # if not, calls are forbidden by leaving the tools out
    takes_reasoning: bool = True
    needs_reasoning: bool = False  # on every assistant message
    no_reasoning: str = ""  # what stands for it where there was none
    levels: thinking.Levels = field(default_factory=thinking.EFFORT.copy)
    always_thinks: bool = False  # its model was seen to think when it was told not to
    sees: bool = True  # until its server says otherwise
    holds_calls_back: bool = False  # its stream is silent while a call is written
    streams_tool_input: bool = False  # if each tool asks for that
    caching: Literal["", "request", "parts"] = ""  # where it must be asked for
    tool_dialect: str = ""
    binds_thinking: bool = False  # to everything before it, unless told to drop what no longer fits
    unsigned_call: Json = {}  # added to a call that another model made
    with_tools: Json = {}  # added to a request that has tools
    with_streamed_tools: Json = {}
    with_stream: Json = {}
    with_side_questions: Json = {}


GENERIC = Provider("")

PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            "deepseek",
            "https://api.deepseek.com",
            ("DEEPSEEK_API_KEY",),
            model_names="deepseek-",
            price_list="deepseek",
            window=1_000_000,
            obeys_tool_choice=True,
            needs_reasoning=True,
            takes_json_mode=True,
            levels=thinking.SWITCH_AND_EFFORT,
        ),
        Provider(
            "qwen",
            "https://dashscope.aliyuncs.com/compatible-mode/v1",
            ("DASHSCOPE_API_KEY",),
            other_hosts=r"dashscope-\w+\.aliyuncs\.com|.+\.maas\.aliyuncs\.com",
            model_names=r"qwen[\d.]*-(max|plus|flash|turbo|coder-plus|long)",
            price_list="qwen",
            priced_otherwise=r"//dashscope-\w+\.|(?<!cn-beijing)\.maas\.aliyuncs",
            throttled="insufficient_quota",
            with_tools={"parallel_tool_calls": True},
            takes_json_mode=True,
            levels=thinking.QWEN,
        ),
        Provider(
            "kimi",
            "https://api.moonshot.cn/v1",
            ("MOONSHOT_API_KEY",),
            other_hosts=r"api\.moonshot\.ai",
            model_names="kimi-|moonshot-",
            price_list="moonshotai",
            takes_temperature=False,
            needs_reasoning=True,
            no_reasoning=" ",
            levels=thinking.SWITCH,
            tool_dialect="kimi",
        ),
        Provider(
            "glm",
            "https://open.bigmodel.cn/api/paas/v4",
            ("ZAI_API_KEY", "ZHIPUAI_API_KEY"),
            other_hosts=r"api\.z\.ai",
            model_names="glm-",
            price_list="zhipuai",
            with_streamed_tools={"tool_stream": True},
            takes_json_mode=True,
            levels=thinking.SWITCH,
        ),
        Provider(
            "openai",
            "https://api.openai.com/v1",
            ("OPENAI_API_KEY",),
            model_names=r"gpt-\d|o\d",
            price_list="openai",
            token_field="max_completion_tokens",
            takes_schema=True,
            obeys_tool_choice=True,
        ),
        Provider(
            "openrouter",
            "https://openrouter.ai/api/v1",
            ("OPENROUTER_API_KEY",),
            price_list="openrouter",
            takes_schema=True,
            levels=thinking.OPENROUTER,
        ),
        Provider(
            "gemini",
            "https://generativelanguage.googleapis.com/v1beta/openai",
            ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
            model_names="gemini-",
            price_list="google",
            window=1_000_000,
            takes_schema=True,
            levels=thinking.ALWAYS_THINKS,
            unsigned_call={"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}},
        ),
        Provider(
            "anthropic",
            "https://api.anthropic.com/v1",
            ("ANTHROPIC_API_KEY",),
            model_names="claude-",
            price_list="anthropic",
            window=200_000,
            wire="messages",
            levels=thinking.CLAUDE,
            holds_calls_back=True,
            streams_tool_input=True,
        ),
        Provider(
            "ollama",
            "http://localhost:11434/v1",
            self_hosted=True,
            takes_turns=True,
            takes_schema=True,
            window_advice=say("raise-ollama-window"),
            holds_calls_back=True,
            tool_dialect="ollama",
        ),
        Provider(
            "llamacpp",
            "http://localhost:9931/v1",
            ("LLAMA_API_KEY",),
            self_hosted=True,
            takes_turns=True,
            takes_schema=True,
            window_advice="Start llama-server with a larger --ctx-size",
            levels=thinking.LLAMACPP,
            with_stream={"return_progress": True},
            obeys_tool_choice=True,
        ),
        Provider(
            "vllm",
            "http://localhost:8000/v1",
            ("VLLM_API_KEY",),
            self_hosted=True,
            takes_schema=True,
            window_advice="Start vLLM with a larger --max-model-len",
            levels=thinking.VLLM,
            obeys_tool_choice=True,
        ),
        Provider(
            "lmstudio",
            "http://localhost:1234/v1",
            ("LM_API_TOKEN",),
            self_hosted=True,
            takes_turns=True,
            takes_schema=True,
            window_advice="Load the model in LM Studio with a larger context length",
            obeys_tool_choice=True,
        ),
    )
}
ALIASES = {"dashscope": "qwen", "moonshot": "kimi", "zai": "glm", "zhipu": "glm", "llama.cpp": "llamacpp"}

# Provider, a pattern for the model's name, and what is different for it. Later rows win.
_MODEL_RULES: tuple[tuple[str, str, Json], ...] = (
    ("openai", r"o\d|gpt-[5-9]", {"takes_temperature": False}),
    # These refuse tools on Chat Completions while they reason, and some cannot stop reasoning.
    ("openai", r"gpt-5\.[4-9]|gpt-[6-9]|.*(astra|codex|-pro\b)", {"wire": "responses"}),
    ("openai", r"gpt-[34]", {"levels": {}}),
    ("openai", r"gpt-5(?!\.)", {"levels": thinking.efforts("minimal")}),
    ("openai", r"o\d|gpt-6\.\d-sol|.*(astra|codex|-pro\b)", {"levels": thinking.ALWAYS_THINKS}),
    ("deepseek", r"deepseek-(chat|reasoner|v4-pro)", {"sees": False}),
    ("kimi", r"kimi-k", {"takes_schema": True}),
    ("kimi", r"kimi-(k[3-9]|k2\.7-code)", {"levels": thinking.ALWAYS_THINKS}),
    ("glm", r"glm-5\.2", {"levels": thinking.SWITCH_AND_EFFORT}),
    ("glm", r"glm-(5\.[3-9]|[6-9])", {"levels": thinking.ALWAYS_THINKS}),
    ("glm", r"glm-[\d.]+(-|$)", {"sees": False}),
    ("glm", r"glm-5\.3-flash", {"sees": True}),
    ("qwen", r"qwen-(max|plus|flash|turbo|long)|qwen[\d.]*-coder|qwen3(\.[67])?-max", {"sees": False}),
    ("qwen", r"qwen-max|qwen-vl|qwen3-\d", {"window": 131_072}),
    ("qwen", r"qwen3(\.6)?-max|qwen3-vl|qwen3\.\d-\d", {"window": 262_144}),
    ("qwen", r"qwen(3\.\d|3-coder)?-(plus|flash|turbo)|qwen3\.[78]-max", {"window": 1_000_000}),
    ("gemini", r"gemini-2\.5-(?!pro)", {"levels": thinking.EFFORT}),
    ("openrouter", r"anthropic/", {"caching": "request", "holds_calls_back": True}),
    ("openrouter", r"qwen/", {"caching": "parts"}),
    ("anthropic", r"claude-(3|\w+-4(-[015]\b|-20|$))", {"levels": thinking.OLDER_CLAUDE}),
    ("anthropic", r"claude-(sonnet-(4-6|5)|opus-4-8)", {"window": 1_000_000}),
    ("anthropic", r"claude-(\w+-[5-9]|opus-4-[7-9]\b|fable)", {"takes_temperature": False}),
    ("anthropic", r"claude-(\w+-(5-[5-9]|[6-9])|fable-5-[1-9])\b", {"binds_thinking": True}),
)


def named(name: str) -> Provider | None:
    return PROVIDERS.get(ALIASES.get(name, name))


def at(url: str) -> Provider | None:
    """The provider whose own address this is. Of local ports, only Ollama's is used by nothing else."""
    parts = urlsplit(url)
    if parts.port == 11434:
        return PROVIDERS["ollama"]
    for provider in PROVIDERS.values():
        hosts = "|".join(filter(None, (re.escape(urlsplit(provider.url).netloc), provider.other_hosts)))
        if not provider.self_hosted and parts.scheme == "https" and re.fullmatch(hosts, parts.hostname or ""):
            return provider
    return None


def serving(model: str) -> Provider:
    """For an unknown server: the provider that the model's name suggests, reached by Chat Completions."""
    for provider in PROVIDERS.values():
        if provider.model_names and re.match(provider.model_names, bare := model.rpartition("/")[2]):
            tuned = for_model(provider, bare)
            no_reasoning = {"reasoning_effort": "none"} if tuned.wire == "responses" else {}
            levels = thinking.EFFORT if tuned.wire == "messages" else tuned.levels
            with_tools = tuned.with_tools | no_reasoning
            return replace(tuned, name="", wire="chat", window=None, with_tools=with_tools, levels=levels)
    return GENERIC


def for_model(provider: Provider, model: str) -> Provider:
    for name, pattern, changes in _MODEL_RULES:
        if name == provider.name and re.match(pattern, model):
            provider = replace(provider, **changes)
    return provider
