"""The prompts are data, which no type checker reads."""

import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

from small_model import SmallModel, sorted_as

from longrein import Agent, assist
from longrein.assist.prompts import FORMS, REMARKS, TASKS, Task

CODE = "".join(file.read_text("utf-8") for file in Path(assist.__file__).parent.rglob("*.py"))


def test_the_code_and_the_data_name_the_same_things():
    assert set(re.findall(r'FORMS\["(.+?)"\]', CODE)) == set(FORMS)
    assert [name for name in REMARKS if f'"{name}"' not in CODE and f"'{name}'" not in CODE] == []
    followers = {name for task in TASKS.values() for name in (*task.sources, *task.otherwise, *task.after)}
    assert followers <= set(TASKS)
    functions = [task.function for task in TASKS.values() if task.function]
    assert all(callable(resolve_name(f"longrein.assist.tasks.{name}")) for name in functions)
    assert all(set(form.examples.values()) <= set(form.choices) for form in FORMS.values() if form.choices)


def test_a_new_task_is_one_entry_and_one_function(server, monkeypatch):
    monkeypatch.setattr("longrein.assist.tasks.read.shout", lambda desk: desk.question.upper(), raising=False)
    monkeypatch.setitem(TASKS, "shout", Task("shout", "read:shout", "say it louder"))
    SmallModel(server).says(sort=sorted_as("shout"))
    assert Agent().run("speak up").answer == "SPEAK UP"


def test_the_service_loads_neither_flask_nor_the_prompts():
    program = "import sys, longrein.service.service; print({'flask', 'longrein.assist.prompts'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
