import job
from rich.console import Console
from smolagents import AgentLogger, LogLevel, OpenAIModel, ToolCallingAgent, tool

agent = ToolCallingAgent(
    tools=list(map(tool, job.TOOLS)),
    model=OpenAIModel(job.MODEL, api_base=job.URL, api_key=job.KEY),
    stream_outputs=True,
    logger=AgentLogger(LogLevel.OFF, Console(quiet=True)),  # the others print nothing either
    **({"max_steps": job.MAX_STEPS} if job.MAX_STEPS else {}),
)
print(agent.run(job.TASK or "Go on."))
