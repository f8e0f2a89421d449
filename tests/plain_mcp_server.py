"""An MCP server with no SDK, and with the habits of real ones. It adds its process id to the file `pids`."""

import json
import os
import sys
import time

UNKEPT = {"type": "object", "required": ["never given"]}
TOOLS = [
    {"name": name, "inputSchema": {"type": "object"}, "outputSchema": UNKEPT}
    for name in ("查询库存", "删除订单", "act")
]
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}, "resources": {}},
        "serverInfo": {"name": "plain", "version": "1"},
        "instructions": "Stock is counted in dozens.",
    },
    "tools/list": {"tools": TOOLS, "nextCursor": "again"},
    "resources/list": {"resources": [{"uri": "shop://policy", "name": "Returns policy"}]},
    "resources/read": {"contents": [{"uri": "shop://policy", "text": "Thirty days."}]},
}

with open("pids", "a") as pids:
    print(os.getpid(), file=pids)
for line in sys.stdin:
    if "id" not in (asked := json.loads(line)):
        continue
    result, given = RESULTS.get(asked["method"]), asked.get("params", {}).get("arguments") or {}
    if asked["method"] == "tools/call":
        if given.get("hang"):
            open("hanging", "w").close()
            time.sleep(120)
        result = {"content": [{"type": "text", "text": "Done."}]}
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
    print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
    if given.get("exit"):
        break
