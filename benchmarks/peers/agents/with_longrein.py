import sys

import job

from longrein import Agent, Delta, Limits

limits = Limits(max_steps=job.MAX_STEPS, max_tokens=10**9, max_cost=None) if job.MAX_STEPS else None
with Agent(tools=job.TOOLS, limits=limits, store=job.STORE or None) as agent:
    if job.TASK:
        stream = agent.stream(job.TASK, session="benchmark")
        pieces = [item.text for item in stream if isinstance(item, Delta)]
        result = stream.result
    else:
        result = agent.resume(agent.events("benchmark")[-1].run_id)
print(result.answer)
print(*result.warnings, result.error or "", file=sys.stderr)
sys.exit(result.status != "ok")
