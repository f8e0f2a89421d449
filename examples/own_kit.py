"""A kit of one's own: tools, instructions and a layer that belong together. Try: longrein --agent own_kit:agent"""

from collections.abc import Callable

from longrein import Agent, Kit, Middleware, Run, ToolCall, ToolResult, tool

bookings = {"Birch": "", "Cedar": "sales"}


@tool(read_only=True)
def rooms() -> dict[str, str]:
    """Each meeting room, and who has it today. Empty means free."""
    return bookings


def book(room: str, team: str) -> str:
    """Book a meeting room for today."""
    bookings[room] = team
    return f"{room} is booked for {team}."


class Audit(Middleware):
    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        print(f"{run.ctx.user or 'the owner'} calls {call.name}")
        return proceed(call)


meetings = Kit("meetings", tools=[rooms, book], instructions="Never book a room that is taken.", layers=[Audit()])
agent = Agent(tools=[meetings, "time_now"])

if __name__ == "__main__":
    print(agent.run("Book a free room for design.", user="mei").answer)
