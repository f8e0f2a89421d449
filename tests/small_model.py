"""Scripts a small model by the name of each narrow prompt, in whatever order they come."""

import json

from longrein.assist.prompts import FORMS, REMARKS, TASKS

TALKING, KNOWING, WRITING, LOOKING, COUNTING = (
    TASKS[name].label for name in ("talk", "know", "write_file", "look_up", "count")
)
CHANGING, RUNNING, SUMS, CHARTING, REMEMBERING = (
    TASKS[name].label for name in ("change_file", "command", "sum", "save_rows", "remember")
)
ORDER, SMALL_TALK, QUESTION = FORMS["mood"].choices.values()
ALWAYS, ONLY_IF = FORMS["condition"].choices.values()
SEVERAL = FORMS["parts"].choices["several"]


def _form_in(body):
    """The name of the narrow prompt that a request is; "talk" for the ordinary conversation."""
    system = body["messages"][0]["content"]
    names = [form.name for form in FORMS.values() if form.instructions and system.startswith(form.instructions)]
    return "query" if REMARKS["one query"] in system else next(iter(names), "talk").replace(" ", "_")


class SmallModel:
    """Give `says` a reply for each prompt, or a list of replies whose last one repeats."""

    def __init__(self, server):
        self._replies, self.requests = {}, []
        server.routes["/props"] = {"default_generation_settings": {"n_ctx": 8192}}
        server.routes["/v1/models"] = {"data": [{"id": "test-model", "meta": {"n_params": 3e9}}]}
        server.script(then=self._reply)

    def says(self, **replies):
        self._replies = {form: each if isinstance(each, list) else [each] for form, each in replies.items()}

    def asked(self, form):
        """The text of each question that came with that prompt."""
        return [body["messages"][-1]["content"] for name, body in self.requests if name == form]

    def _reply(self, body):
        self.requests.append((form := _form_in(body), body))
        replies = self._replies.get(form) or [f"(no reply is scripted for {form})"]
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        return json.dumps(reply, ensure_ascii=False) if isinstance(reply, dict | tuple) else reply
