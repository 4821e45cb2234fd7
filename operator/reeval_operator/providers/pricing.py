"""What model calls cost at list prices, from the table that ships with genai-prices. Nothing is fetched."""

from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

from genai_prices import Usage, calc_price

from reeval_operator.contracts.attempt import ModelCall, Protocol
from reeval_operator.providers.model_names import differ

_VENDORS: dict[Protocol, str] = {"anthropic": "anthropic", "openai": "openai", "gemini": "google"}


def is_priced(protocol: Protocol, model: str) -> bool:
    return _seller(protocol, model) is not None


def usd(calls: Iterable[ModelCall]) -> float | None:
    """None if any call has no known price. Calls are priced one by one, as a long prompt can cost more a token."""
    total = Decimal()
    for call in calls:
        if (price := _price(call)) is None:
            return None
        total += price
    return float(total)


def _price(call: ModelCall) -> Decimal | None:
    """The model that answered sets the price. Servers have their own spellings, so the one asked for may stand in."""
    served = call.get("served", call["model"])
    model = served if is_priced(call["protocol"], served) or differ(call["model"], served) else call["model"]
    seller = _seller(call["protocol"], model)
    if seller is None or call.get("specialRate"):
        return None
    for_an_hour = min(call.get("cacheWriteHour", 0), call["cacheWrite"])
    usage = Usage(
        input_tokens=call["input"] + call["cacheRead"] + call["cacheWrite"],
        cache_read_tokens=call["cacheRead"],
        cache_write_tokens=call["cacheWrite"],
        cache_write_1h_tokens=for_an_hour or None,
        output_tokens=call["output"],
    )
    priced = calc_price(usage, model, provider_id=seller)
    if for_an_hour and getattr(priced.model_price, "cache_write_1h_mtok", None) is None:
        return None
    return priced.total_price


@lru_cache(maxsize=1024)
def _seller(protocol: Protocol, model: str) -> str | None:
    """Whose price list applies: OpenRouter's to a vendor/model name, else the protocol's owner's or the maker's."""
    for candidate in ("openrouter",) if "/" in model else (_VENDORS[protocol], None):
        try:
            return calc_price(Usage(), model, provider_id=candidate).provider.id
        except LookupError:
            continue
    return None
