import pytest

from reeval_operator.providers import pricing


def call(model="gpt-4.1", protocol="openai", **tokens):
    counts = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
    return {"protocol": protocol, "model": model, "by": "agent"} | counts | tokens


def test_each_kind_of_token_has_its_own_price():
    tokens = {"input": 1000, "output": 100, "cacheRead": 10_000, "cacheWrite": 2000}
    listed = 1000 * 3 + 100 * 15 + 10_000 * 0.30 + 2000 * 3.75
    assert pricing.usd([call("claude-sonnet-4-5", "anthropic", **tokens)]) == pytest.approx(listed / 1e6)


def test_cache_writes_for_an_hour_cost_more_or_an_unknown_amount():
    written = {"cacheWrite": 3000, "cacheWriteHour": 1000}
    assert pricing.usd([call("claude-sonnet-4-5", "anthropic", **written)]) == pytest.approx((2000 * 3.75 + 6000) / 1e6)
    assert pricing.usd([call("gpt-4.1", **written)]) is None
    assert pricing.usd([call(input=1, specialRate=True)]) is None


def test_the_model_that_answered_sets_the_price():
    asked, other = pricing.usd([call(input=1000)]), pricing.usd([call("gpt-4.1-mini", input=1000)])
    assert pricing.usd([call(input=1000, served="gpt-4.1-mini")]) == other < asked
    assert pricing.usd([call(input=1000, served="our-deployment")]) == asked
    assert pricing.usd([call(input=1000, served="gpt-99-nano")]) is None


def test_many_short_prompts_are_not_priced_as_one_long_one():
    short = call("claude-sonnet-4-5", "anthropic", input=100_000)
    assert pricing.usd([short] * 3) < pricing.usd([short | {"input": 300_000}])


def test_one_unpriced_model_makes_the_cost_unknown():
    assert not pricing.is_priced("openai", "our-own-model")
    assert pricing.usd([call(input=1), call("our-own-model", input=1)]) is None
    assert pricing.usd([]) == 0


@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-4.5", "deepseek-chat", "claude-sonnet-4-5"])
def test_other_makers_models_are_priced_behind_a_compatible_server(model):
    assert pricing.usd([call(model, input=1000)]) > 0
