"""What a reply cost, in dollars. An unknown price is None, never zero."""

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


def listed_cost(price_list: str, model: str, usage: Usage, when: datetime | None = None) -> float | None:
    when = when or datetime.now(UTC)
    if price_list != "openrouter":
        model = model.rpartition("/")[2]
    if price_list == "deepseek" and model in _DEEPSEEK:
        return _DEEPSEEK[model].of(usage) * (1 if _is_deepseek_peak(when) else 0.5)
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


def _is_deepseek_peak(when: datetime) -> bool:
    """Whether peak prices apply. Chinese public holidays are not known here, so on those days the cost is too high."""
    beijing = when.astimezone(UTC) + timedelta(hours=8)
    return beijing.weekday() < 5 and (9 <= beijing.hour < 12 or 14 <= beijing.hour < 18)
