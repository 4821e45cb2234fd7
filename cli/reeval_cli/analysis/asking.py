"""Sends a prompt from this machine to a model. It is the only part of the analysis that does I/O."""

import json
import urllib.error
import urllib.request
from http.client import HTTPException
from typing import NamedTuple

import stamina

from reeval_operator import providers
from reeval_operator.contracts.attempt import Protocol
from reeval_operator.errors import InfraError, Invalid
from reeval_operator.providers import asking, failures, loose

TIMEOUT = 300
TRIES = 3
_LONGEST_ANSWER = 8 << 20


class Model(NamedTuple):
    protocol: Protocol
    name: str
    key: str
    base_url: str | None


class _Refused(Exception):
    def __init__(self, failure: failures.Failure) -> None:
        self.failure = failure


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the key to another host."""

    def redirect_request(self, *_: object) -> None:
        return None


def ask(model: Model, prompt: asking.Prompt) -> str:
    """The model's words. The prompt goes in one form after another, until the server takes one."""
    stamina.instrumentation.set_on_retry_hooks([])
    refusals = []
    for form in asking.forms(model.protocol, model.name, prompt):
        try:
            return form.words(_post(model, form))
        except _Refused as refused:
            refusals.append(refused.failure)
            if not asking.refuses_form(refused.failure):
                break
    # A path that does not know the model says the least about what is wrong.
    failure = min(reversed(refusals), key=lambda each: each.reason == "UnknownModel")
    detail = failure.detail.replace(model.key, "[the key]")
    raise InfraError(failure.reason, f"--judge {model.name} wrote no analysis ({failure.reason}): {detail}")


def _passes(error: BaseException) -> bool:
    return isinstance(error, _Refused) and error.failure.passing and not asking.refuses_form(error.failure)


@stamina.retry(on=_passes, attempts=TRIES, timeout=TIMEOUT, wait_initial=1)
def _post(model: Model, form: asking.Form) -> loose.Json:
    provider = providers.load(model.protocol)
    if not (url := provider.upstream(model.base_url, form.target)):
        raise Invalid(f"--judge: {model.name!r} cannot be the name of a model of {model.protocol}")
    headers = form.headers | provider.key_headers(model.key)
    request = urllib.request.Request(url, json.dumps(form.body).encode(), headers)
    try:
        with urllib.request.build_opener(_NoRedirects).open(request, timeout=TIMEOUT) as response:
            answer = loose.parse_answer(response.read(_LONGEST_ANSWER))
    except urllib.error.HTTPError as error:
        with error:
            named = {name.lower(): value for name, value in error.headers.items()}
            raise _Refused(failures.classify(error.code, named, error.read(_LONGEST_ANSWER))) from None
    except (OSError, HTTPException) as error:
        raise _Refused(failures.broken(str(error))) from None
    if answer.get("error"):
        raise _Refused(failures.within_answer(answer["error"]))
    return answer
