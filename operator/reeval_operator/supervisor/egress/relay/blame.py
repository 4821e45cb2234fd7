"""Whose failure it is. The agent's shell can send requests too, and must not earn a retry or an infra error by them.

No agent has acted before the model first answers, so the first answered request shows what the harness's look like.
"""

from typing import Literal

from reeval_operator.providers.failures import Failure
from reeval_operator.supervisor.egress.relay.gateway_client import Request


class Trust:
    def __init__(self, model: str) -> None:
        self._model = model
        self._working_models = {model}
        self._first: Request | None = None

    def answered(self, request: Request, model: str) -> None:
        if not _only_counts(request):
            self._first = self._first or request
            self._working_models.add(model)

    def covers(self, request: Request, model: str) -> bool:
        """Whether this request is retried with the clock stopped, and its failure is looked into."""
        if _only_counts(request):
            return False
        if self._first is None:
            return True
        return _client(request) == _client(self._first) and model in self._working_models

    def verdict(self, failure: Failure, model: str) -> Literal["fault", "excuse", "agent"] | Request:
        """An excuse is a fault only if the harness then gives up. A request means: a fault if that now fails too."""
        if failure.passing:
            return "fault"
        about_the_request = failure.reason in ("RequestRejected", "Refused")
        if self._first:
            return "agent" if about_the_request else self._first
        # Harnesses drop features that a server rejects, and do without a side model that it lacks.
        side_model = failure.reason == "UnknownModel" and model != self._model
        return "excuse" if about_the_request or side_model else "fault"


def _client(request: Request) -> str:
    """Without its version, after which some name the model."""
    return request.headers.get("user-agent", "").partition("/")[0]


def _only_counts(request: Request) -> bool:
    """Many servers cannot count tokens, and harnesses do without."""
    return request.target.partition("?")[0].endswith(("/count_tokens", ":countTokens"))
