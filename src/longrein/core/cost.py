"""What a request counts for in a budget, whether or not its price is known and its reply arrives."""

from msgspec.structs import replace

from longrein.core.messages import Reply, Usage
from longrein.core.protocols import Model, Priced, Request
from longrein.core.tokens import text_tokens

# Dollars for a million tokens of a model whose price is unknown. It is above what DeepSeek asks for its largest.
CAUTIOUS_IN, CAUTIOUS_OUT, CAUTIOUS_CACHED = 2.0, 8.0, 0.5
LONGEST_USUAL_REPLY = 4096  # tokens


def counted_cost(usage: Usage, cost: float | None) -> float:
    if cost is not None:
        return cost
    cached = min(usage.cached_tokens, usage.input_tokens)
    read = (usage.input_tokens - cached) * CAUTIOUS_IN + cached * CAUTIOUS_CACHED
    return (read + usage.output_tokens * CAUTIOUS_OUT) / 1e6


def price_of(model: Model, usage: Usage) -> float | None:
    if isinstance(model, Priced):
        return model.cost_of(usage)
    return 0.0 if model.is_local else None


def most_usage(request: Request, token_ratio: float = 1.0) -> Usage:
    return Usage(round(request.estimate() * token_ratio), request.max_output_tokens or LONGEST_USUAL_REPLY)


def estimated_usage(request: Request, said: str) -> Usage:
    return Usage(request.estimate(), text_tokens(said), estimated=True)


def billed(request: Request, reply: Reply) -> Reply:
    """The reply, with the usage and the price that a model of the user's own may have left out."""
    if reply.cost is not None:
        return reply
    usage = reply.usage
    if not (usage.total_tokens or request.model.is_local):
        usage = estimated_usage(request, reply.text + "".join(call.arguments_json for call in reply.calls))
    return replace(reply, usage=usage, cost=price_of(request.model, usage))
