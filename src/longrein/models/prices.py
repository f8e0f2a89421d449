"""What a reply cost, in dollars. An unknown price is None, never zero."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from longrein.core.messages import Usage


class Price(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float
    cached: float

    def of(self, usage: Usage) -> float:
        cached = min(usage.cached_tokens, usage.input_tokens)
        fresh = usage.input_tokens - cached
        return (fresh * self.input + cached * self.cached + usage.output_tokens * self.output) / 1e6


# Peak prices. Kept here because genai-prices charges peak rates at weekends, and is slow to load.
_DEEPSEEK = {
    "deepseek-flash": Price(0.30, 1.20, 0.006),
    "deepseek-v4-flash": Price(0.30, 1.20, 0.006),
    "deepseek-v4-pro": Price(1.32, 3.96, 0.044),
}

# Alibaba's prices in mainland China, in yuan: the most tokens of a prompt, then reading and writing. genai-prices has
# none. A longer prompt than these has no known price.
_QWEN: dict[str, tuple[tuple[int, float, float], ...]] = {
    "qwen-plus": ((128_000, 0.8, 2),),
    "qwen-flash": ((128_000, 0.15, 1.5),),
    "qwen-turbo": ((1_000_000, 0.3, 0.6),),
    "qwen-max": ((131_072, 2.4, 9.6),),
    "qwen-long": ((10_000_000, 0.5, 2),),
    "qwen-vl-max": ((131_072, 1.6, 4),),
    "qwen-vl-plus": ((131_072, 0.8, 2),),
    "qwen3-max": ((32_000, 6, 24),),
    "qwen3-coder-flash": ((32_000, 1, 4),),
    "qwen3-coder-plus": ((32_000, 4, 16), (128_000, 6, 24), (256_000, 10, 40), (1_000_000, 20, 200)),
    "qwen3.5-plus": ((128_000, 0.8, 4.8), (256_000, 2, 12), (1_000_000, 4, 24)),
    "qwen3.6-plus": ((256_000, 2, 12), (1_000_000, 8, 48)),
    "qwen3.7-plus": ((256_000, 2, 8),),
    "qwen3.7-flash": ((32_000, 0.2, 0.8), (256_000, 0.6, 2.4), (1_000_000, 1.2, 4.8)),
    "qwen3.7-max": ((1_000_000, 17, 51),),
    "qwen3.8-flash": ((1_000_000, 0.8, 2.7),),
    "qwen3.8-max": ((1_000_000, 12, 36),),
}
_QWEN_THINKING = {"qwen-plus": 8, "qwen-turbo": 3}  # for all that they write, once they think
_YUAN_A_DOLLAR, _QWEN_CACHED_SHARE = 6.75, 0.2


def listed_cost(
    price_list: str, model: str, usage: Usage, when: datetime | None = None, *, thinks: bool = False
) -> float | None:
    when = when or datetime.now(UTC)
    if price_list != "openrouter":
        model = model.rpartition("/")[2]
    if price_list == "deepseek" and model in _DEEPSEEK:
        return _DEEPSEEK[model].of(usage) * (1 if _is_deepseek_peak(when) else 0.5)
    if price_list == "qwen":
        return _qwen_cost(re.sub(r"-(latest|\d{4}-\d\d-\d\d)$", "", model), usage, thinks)
    if not price_list:
        return None
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    try:
        priced = genai_prices.calc_price(counts, model, provider_id=price_list, genai_request_timestamp=when)
    except (LookupError, ValueError):
        return None
    return float(priced.total_price)


def _qwen_cost(model: str, usage: Usage, thinks: bool) -> float | None:
    for most_tokens, reading, writing in _QWEN.get(model, ()):
        if usage.input_tokens <= most_tokens:
            writing = _QWEN_THINKING.get(model, writing) if thinks else writing
            return Price(reading, writing, reading * _QWEN_CACHED_SHARE).of(usage) / _YUAN_A_DOLLAR
    return None


def _is_deepseek_peak(when: datetime) -> bool:
    """Whether peak prices apply. Chinese public holidays are not known here, so on those days the cost is too high."""
    beijing = when.astimezone(UTC) + timedelta(hours=8)
    return beijing.weekday() < 5 and (9 <= beijing.hour < 12 or 14 <= beijing.hour < 18)
