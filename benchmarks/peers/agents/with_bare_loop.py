"""The floor: it streams, and does nothing else."""

import json

import httpx2
import job

tools = {tool.__name__: tool for tool in job.TOOLS}
specs = [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}} for name in tools]
messages = [{"role": "user", "content": job.TASK}]
client = httpx2.Client(verify=False, headers={"Authorization": f"Bearer {job.KEY}"})
for _ in range(job.MAX_STEPS or 30):
    text, calls = "", {}
    body = {"model": job.MODEL, "messages": messages, "tools": specs, "stream": True}
    with client.stream("POST", f"{job.URL}/chat/completions", json=body) as response:
        for line in response.raise_for_status().iter_lines():
            for choice in json.loads(line[6:])["choices"] if line.startswith("data: {") else ():
                text += choice["delta"].get("content") or ""
                for piece in choice["delta"].get("tool_calls", ()):
                    if (call := calls.setdefault(piece["index"], piece)) is not piece:
                        call["function"]["arguments"] += piece["function"]["arguments"]
    if not calls:
        break
    messages.append({"role": "assistant", "content": text, "tool_calls": list(calls.values())})
    for call in calls.values():
        result = tools[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
print(text)
