import asyncio

import job
from agents import Agent, OpenAIChatCompletionsModel, Runner, SQLiteSession, function_tool, set_tracing_disabled
from openai import AsyncOpenAI


async def main():
    model = OpenAIChatCompletionsModel(job.MODEL, AsyncOpenAI(base_url=job.URL, api_key=job.KEY))
    agent = Agent(name="agent", model=model, tools=list(map(function_tool, job.TOOLS)))
    session = SQLiteSession("benchmark", job.STORE) if job.STORE else None
    limits = {"max_turns": job.MAX_STEPS} if job.MAX_STEPS else {}
    result = Runner.run_streamed(agent, job.TASK or "Go on.", session=session, **limits)
    async for _ in result.stream_events():
        pass
    print(result.final_output)


set_tracing_disabled(True)
asyncio.run(main())
