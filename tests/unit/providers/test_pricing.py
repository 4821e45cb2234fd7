import pytest

from reeval_operator.providers import pricing


def call(model="gpt-4.1", protocol="openai", **tokens):
    counts = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
    return {"protocol": protocol, "model": model, "by": "agent"} | counts | tokens


def test_each_kind_of_token_has_its_own_price():
    tokens = {"input": 1000, "output": 100, "cacheRead": 10_000, "cacheWrite": 2000}
    listed = 1000 * 3 + 100 * 15 + 10_000 * 0.30 + 2000 * 3.75
    assert pricing.usd([call("claude-sonnet-4-5", "anthropic", **tokens)]) == pytest.approx(listed / 1e6)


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
