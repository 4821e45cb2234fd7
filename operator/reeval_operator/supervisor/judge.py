"""Asks a model a yes-or-no question about an attempt. Without a verdict it raises InfraError, and decides nothing."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from reeval_operator.errors import InfraError
from reeval_operator.grading import judge
from reeval_operator.providers import asking
from reeval_operator.providers.failures import Failure
from reeval_operator.supervisor.egress.relay.gateway_client import Request
from reeval_operator.supervisor.egress.relay.retry import fault

if TYPE_CHECKING:
    from reeval_operator.contracts.attempt import Event, ModelRoute
    from reeval_operator.grading.judge import Verdict
    from reeval_operator.providers.asking import Prompt
    from reeval_operator.providers.endings import Ending
    from reeval_operator.supervisor.egress.relay import Relay

_TRIES = 2
_STOPS = {"truncated": "It ran out of tokens", "declined": "It declined"}


def ask(
    relay: Relay, route: ModelRoute, question: str, transcript: list[Event], patch: str, show_transcript: bool
) -> Verdict:
    return _verdict(relay, route, judge.prompt(question, transcript, patch, show_transcript))


def try_out(relay: Relay, route: ModelRoute) -> None:
    """Proves that the judge can give a verdict, before an agent is paid for work that it could not judge."""
    try:
        _verdict(relay, route, judge.trial_prompt())
    except InfraError as error:
        if error.reason not in ("JudgeMalformed", "RequestRejected", "Refused"):
            raise
        raise InfraError("JudgeUnfit", f"on a trial question before the agent, {error}", of_judge=True) from None


def _verdict(relay: Relay, route: ModelRoute, prompt: Prompt) -> Verdict:
    for _ in range(_TRIES):
        said, ending = _answer(relay, route, prompt)
        # What comes before a cut or a refusal may be a draft or a quotation.
        if ending.how == "complete" and (verdict := judge.verdict(said, prompt)):
            return verdict
    why = f"{_STOPS[ending.how]} ({ending.detail[:300]})" if ending.how in _STOPS else f"It said: {said[:300]!r}"
    message = f"the judge {route['model']} twice gave no yes or no; try another model. {why}"
    raise InfraError("JudgeMalformed", message, of_judge=True)


def _answer(relay: Relay, route: ModelRoute, prompt: Prompt) -> tuple[str, Ending]:
    """Sends the prompt in one form after another, until the server takes one. A refused request costs no tokens."""
    refusals: dict[str, Failure] = {}  # the last at each path
    for form in asking.forms(route["protocol"], route["model"], prompt):
        request = Request(form.target, form.headers, json.dumps(form.body).encode())
        response, ending = relay.ask(route, request, final=_refuses_form)
        if not ending.failure:
            return form.words(response), ending
        if not _refuses_form(ending.failure):
            raise _fault(route, ending.failure, refusals)
        refusals[form.target] = ending.failure
    # A path that does not know the model says the least about what is wrong.
    raise _fault(route, min(refusals.values(), key=lambda failure: failure.reason == "UnknownModel"), refusals)


def _refuses_form(failure: Failure) -> bool:
    """Some compatible servers answer 500 to a field that they do not know."""
    unknown_field = failure.reason == "ProviderUnavailable" and asking.blames_schema(failure.detail)
    return unknown_field or failure.reason in ("RequestRejected", "UnknownModel")


def _fault(route: ModelRoute, failure: Failure, refusals: dict[str, Failure]) -> InfraError:
    others = [f"({path}: {other.detail})" for path, other in refusals.items() if other.detail != failure.detail]
    whole = failure._replace(detail=" ".join([failure.detail, *others]))
    return InfraError(failure.reason, str(fault(whole, route["host"], f"the judge {route['model']}")), of_judge=True)
