"""What model calls cost at list prices, from the table that ships with genai-prices. Nothing is fetched."""

from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

from genai_prices import Usage, calc_price

from reeval_operator.contracts.attempt import ModelCall, Protocol

_VENDORS: dict[Protocol, str] = {"anthropic": "anthropic", "openai": "openai", "gemini": "google"}


def is_priced(protocol: Protocol, model: str) -> bool:
    return _seller(protocol, model) is not None


def usd(calls: Iterable[ModelCall]) -> float | None:
    """None if any model has no known price. Calls are priced one by one, as a long prompt can cost more a token."""
    total = Decimal()
    for call in calls:
        seller = _seller(call["protocol"], call["model"])
        if seller is None:
            return None
        usage = Usage(
            input_tokens=call["input"] + call["cacheRead"] + call["cacheWrite"],
            cache_read_tokens=call["cacheRead"],
            cache_write_tokens=call["cacheWrite"],
            output_tokens=call["output"],
        )
        total += calc_price(usage, call["model"], provider_id=seller).total_price
    return float(total)


@lru_cache(maxsize=1024)
def _seller(protocol: Protocol, model: str) -> str | None:
    """Whose price list applies: OpenRouter's to a vendor/model name, else the protocol's owner's or the maker's."""
    for candidate in ("openrouter",) if "/" in model else (_VENDORS[protocol], None):
        try:
            return calc_price(Usage(), model, provider_id=candidate).provider.id
        except LookupError:
            continue
    return None
