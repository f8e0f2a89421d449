import logging
import sys

import job
from agno.agent import Agent, RunEvent
from agno.models.openai.like import OpenAILike

logging.disable()  # its log would go to standard output, with the answer
kept = {}
if job.STORE:
    from agno.db.sqlite import SqliteDb

    kept = {"db": SqliteDb(db_file=job.STORE), "session_id": "benchmark", "add_history_to_context": True}
model = OpenAILike(id=job.MODEL, base_url=job.URL, api_key=job.KEY)
answer = ""
for event in Agent(model=model, tools=job.TOOLS, telemetry=False, **kept).run(job.TASK or "Go on.", stream=True):
    if event.event == RunEvent.run_error:
        sys.exit(event.content)
    if event.event == RunEvent.run_content:
        answer += event.content or ""
print(answer)
