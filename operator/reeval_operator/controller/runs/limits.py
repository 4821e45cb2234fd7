"""What model calls add up to, and whether a run has spent its budget. Pure."""

from reeval_operator.api.base import seconds
from reeval_operator.api.run import Budget
from reeval_operator.contracts.attempt import ModelCall
from reeval_operator.contracts.record import Usage
from reeval_operator.verdict import usage


def usage_of(calls: list[ModelCall]) -> Usage:
    from reeval_operator.providers import pricing

    return {"tokens": usage.add_tokens(calls), "usd": pricing.usd(calls)}


def overrun(budget: Budget | None, used: Usage, elapsed: float) -> str | None:
    if budget is None:
        return None
    if budget.tokens and usage.total(used["tokens"]) >= budget.tokens:
        return f"the run spent budget.tokens ({budget.tokens})"
    if budget.usd and used["usd"] is None:
        return "an agent called a model whose price is not known, so budget.usd cannot be held; cap `tokens` instead"
    if budget.usd and (used["usd"] or 0) >= float(budget.usd):
        return f"the run spent budget.usd ({budget.usd})"
    if budget.duration and elapsed >= seconds(budget.duration):
        return f"the run passed budget.duration ({budget.duration})"
    return None
