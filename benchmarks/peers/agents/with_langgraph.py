import job
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

saver = None
if job.STORE:
    import sqlite3

    from langgraph.checkpoint.sqlite import SqliteSaver

    saver = SqliteSaver(sqlite3.connect(job.STORE, check_same_thread=False))
agent = create_agent(ChatOpenAI(model=job.MODEL, base_url=job.URL, api_key=job.KEY), job.TOOLS, checkpointer=saver)
config = {"configurable": {"thread_id": "benchmark"}} | (
    {"recursion_limit": 2 * job.MAX_STEPS} if job.MAX_STEPS else {}
)
task = {"messages": [{"role": "user", "content": job.TASK}]} if job.TASK else None
for mode, item in agent.stream(task, config, stream_mode=["messages", "values"]):
    if mode == "values":
        state = item
print(state["messages"][-1].text)
if saver:
    saver.conn.close()
