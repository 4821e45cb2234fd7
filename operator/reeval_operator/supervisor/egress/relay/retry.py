"""Waits out a provider or gateway that fails for a while, with the attempt's clock stopped."""

import os
import random
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from reeval_operator.errors import InfraError
from reeval_operator.providers.failures import Failure
from reeval_operator.supervisor.egress.relay.gateway_client import Answer

_FIRST_WAIT = 0.5
_LONGEST_WAIT = 20

_FIXES = {
    "KeyRefused": "check the key's Secret, and that its account has credit and may use this model",
    "UnknownModel": "check `model` and `baseURL`",
    "RequestRejected": "check that `model`, `effort` and `baseURL` go together",
    "ProviderThrottled": "lower `concurrency`, or raise the chart's providerPatience",
    "ProviderUnavailable": "check the provider's status and `baseURL`",
    "GatewayUnavailable": "check the gateway's pods",
}


def fault(failure: Failure, host: str, model: str) -> InfraError:
    fix = f"; {_FIXES[failure.reason]}" if failure.reason in _FIXES else ""

    return InfraError(failure.reason, f"{model} at {host}: {failure.detail.rstrip('.')}{fix}")


class Retrier:
    def __init__(self, stopped: Callable[[], AbstractContextManager[None]]) -> None:
        self._stopped = stopped
        self._cap = float(os.environ.get("REEVAL_PROVIDER_PATIENCE") or 300)
        self._carried = 0.0  # waited for clients that then hung up: a harness that asks anew gets no fresh cap

    def outlast(
        self, send: Callable[[], Answer], passing: Callable[[Failure], bool], gone: Callable[[], bool]
    ) -> Answer:
        """Sends again while the failure is a passing one, up to the cap. Raises if the client is gone."""
        answer = send()
        began = time.monotonic() - self._carried
        backoff = _FIRST_WAIT
        while answer.failure and passing(answer.failure) and (left := began + self._cap - time.monotonic()) > 0:
            wake = time.monotonic() + min(left, max(answer.failure.wait or 0, backoff * random.uniform(0.5, 1)))
            backoff = min(backoff * 2, _LONGEST_WAIT)
            with self._stopped():
                while (rest := wake - time.monotonic()) > 0:
                    time.sleep(min(rest, 0.25))
                    if gone():
                        self._carried = time.monotonic() - began
                        raise ConnectionAbortedError
            answer = send()
        self._carried = 0
        return answer
