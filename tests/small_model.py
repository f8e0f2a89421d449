"""Scripts a small model by the name of each narrow prompt, in whatever order they come."""

import json

from clerk import clerk

from longrein.assist.prompts import FORMS, TASKS


def sorted_as(task, gist=""):
    return {"gist": gist, "kind": TASKS[task].label}


TALKING, ASKING, SUMS, CHANGING, WRITING, RUNNING, CHARTING, REMEMBERING = map(
    sorted_as, ("talk", "answer", "sum", "change_file", "write_file", "command", "chart", "remember")
)
ORDER, QUESTION = FORMS["mood"].choices.values()
LAST_ANSWER, GIVEN, *_ = FORMS["origin"].choices.values()
ONE, SEVERAL = FORMS["shape"].choices.values()
FIND, _, RECKON = FORMS["how"].choices.values()


def called(result):
    return [each.name for each in result.tool_calls]


def _form_in(body):
    """The name of the narrow prompt that a request is; "talk" for the ordinary conversation."""
    system = body["messages"][0]["content"]
    names = [form.name for form in FORMS.values() if system.startswith(form.instructions)]
    return next(iter(names), "talk").replace(" ", "_")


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

    def thought_about(self):
        """The prompts for which thinking was switched on."""
        return [name for name, body in self.requests if body.get("chat_template_kwargs", {}).get("enable_thinking")]

    def _reply(self, body):
        self.requests.append((form := _form_in(body), body))
        if "<document>" in body["messages"][-1]["content"] and form not in self._replies:
            return clerk(body)
        replies = self._replies.get(form) or [f"(no reply is scripted for {form})"]
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        return json.dumps(reply, ensure_ascii=False) if isinstance(reply, dict | tuple) else reply
