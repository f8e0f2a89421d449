"""The baseline: the least that can be called an agent. Native tool calls, no prompt, no repair."""

import json
from collections.abc import Callable
from typing import Any

import httpx2

MAX_STEPS = 8
MAX_OUTPUT_TOKENS = 1024


def complete(base_url: str, messages: list[dict[str, Any]], tools: list[dict[str, Any]]) -> dict[str, Any]:
    body: dict[str, Any] = {"messages": messages, "temperature": 0, "max_tokens": MAX_OUTPUT_TOKENS}
    if tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in tools]
    response = httpx2.post(f"{base_url}/chat/completions", json=body, timeout=1800, trust_env=False)
    if response.is_error:
        return {"role": "assistant", "content": f"HTTP {response.status_code}"}
    message: dict[str, Any] = response.json()["choices"][0]["message"]
    return message


def answer(base_url: str, question: str, tools: list[dict[str, Any]], run: Callable[..., object]) -> str:
    messages: list[dict[str, Any]] = [{"role": "user", "content": question}]
    for _ in range(MAX_STEPS):
        message = complete(base_url, messages, tools)
        if not message.get("tool_calls"):
            return message.get("content") or ""
        messages.append(message)
        for call in message["tool_calls"]:
            try:
                result = str(run(call["function"]["name"], **json.loads(call["function"]["arguments"])))
            except Exception as error:
                result = f"Error: {error}"
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return ""
