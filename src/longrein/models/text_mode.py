"""Tools for a server that does not handle them: described in the instructions, called and answered in plain text."""

import json
import re

from msgspec.structs import replace

from longrein.core.messages import Message, ToolSpec
from longrein.core.protocols import Request

_GUIDE = """\
# Tools

These functions are yours to call:
<tools>
{tools}
</tools>

To call one, reply with its name and arguments as JSON inside <tool_call></tool_call> tags, one pair for each call:
<tool_call>
{{"name": <function-name>, "arguments": <args-json-object>}}
</tool_call>"""

# A result must not be able to close its own tag, or the template's turn.
_STRUCTURE = re.compile(r"<(?=/?tool_response>|[|｜][\w▁]+[|｜]>)")


def with_calls_as_text(request: Request) -> Request:
    """The same request with no tools, calls or tool messages. The instructions stay as they are when calls are off."""
    instructions = request.instructions
    if request.tools:
        instructions += "\n\n" + _GUIDE.format(tools="\n".join(map(_described, request.tools)))
    return replace(request, instructions=instructions, messages=list(map(_plain, request.messages)), tools=())


def _described(spec: ToolSpec) -> str:
    described = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
    return json.dumps(described, ensure_ascii=False)


def _plain(message: Message) -> Message:
    if message.role == "tool":
        text = f"<tool_response>\n{_STRUCTURE.sub('&lt;', message.text)}\n</tool_response>"
        return Message("user", text, pictures=message.pictures)
    calls = [json.dumps({"name": c.name, "arguments": c.arguments}, ensure_ascii=False) for c in message.calls]
    parts = [message.text, *(f"<tool_call>\n{call}\n</tool_call>" for call in calls)]
    return replace(message, text="\n".join(filter(None, parts)), calls=()) if calls else message
