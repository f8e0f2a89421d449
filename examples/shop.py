"""A shop's support agent. Each customer sees only their own orders, and a large refund waits for a person."""

from dataclasses import dataclass, field

from longrein import Agent, Context, ToolError, tool


@dataclass
class Shop:
    orders: dict[str, dict[str, float]]  # each customer's, with what was paid
    refunds: dict[str, float] = field(default_factory=dict)


@tool(read_only=True)
def my_orders(ctx: Context[Shop]) -> dict[str, float]:
    """The customer's orders, and what each cost."""
    return ctx.deps.orders[ctx.user]


@tool(approval=lambda amount: amount > 100)
def refund(ctx: Context[Shop], order: str, amount: float) -> str:
    """Pay an amount of an order back."""
    if not 0 < amount <= my_orders(ctx).get(order, 0):
        raise ToolError("The customer has no such order, or paid less for it.")
    ctx.deps.refunds[ctx.call_id] = amount  # the same key again after a crash, so nothing is paid twice
    return f"Refunded {amount} for order {order}."


shop = Shop({"ana": {"7": 240.0}, "bo": {"9": 35.0}})
agent = Agent(
    tools=[my_orders, refund, "ask_user"],
    instructions=lambda ctx: f"You are a shop's support agent. The customer's tier is {ctx.data.get('tier')}.",
    deps=shop,
)

if __name__ == "__main__":
    for user, tier, request in (("ana", "gold", "Refund part of order 7."), ("bo", "basic", "Refund order 9.")):
        result = agent.run(request, user=user, context={"tier": tier})
        while result.status == "waiting":  # this could be days later, in another process
            if result.questions:
                result = agent.answer(result.questions[0].id, input(f"{result.questions[0].text} "))
            else:
                is_approved = input(f"Allow {result.approvals[0].arguments}? ") == "y"
                result = agent.decide(result.approvals[0].id, "approve" if is_approved else "deny", by="lead")
        print(f"{user}: {result.answer}")
