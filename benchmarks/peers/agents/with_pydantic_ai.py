import job
from pydantic_ai import Agent, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


async def watch(context, events):
    async for _ in events:
        pass


agent = Agent(OpenAIChatModel(job.MODEL, provider=OpenAIProvider(base_url=job.URL, api_key=job.KEY)), tools=job.TOOLS)
limits = UsageLimits(request_limit=job.MAX_STEPS) if job.MAX_STEPS else None
print(agent.run_sync(job.TASK or "Go on.", usage_limits=limits, event_stream_handler=watch).output)
