"""What an answer other than 200 means, from the providers' documented errors."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from reeval_operator.contracts import pod_layout
from reeval_operator.providers import loose

# Said with 400 or 429, which otherwise mean something else.
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)|credit balance is too low|insufficient_quota")
_BAD_MODEL = re.compile(r"model_not_found|not a valid model|Invalid model name")
_TOO_LONG = re.compile(r"(prompt|input) is too long|context_length_exceeded|context (window|length)")

# The gateway's own refusals that no change to a request would avoid.
_GATEWAY = {
    "address": "AddressRefused",
    "redirect": "AddressRefused",
    "key": "KeyRefused",
    "tls": "TlsFailed",
    "token": "RouteExpired",
}


class Failure(NamedTuple):
    reason: str  # as in a fault
    detail: str
    wait: float | None = None  # what the provider asked for

    @property
    def passing(self) -> bool:
        return self.reason in ("ProviderThrottled", "ProviderUnavailable", "GatewayUnavailable")


def classify(status: int, headers: Mapping[str, str], body: bytes) -> Failure:
    """`headers` has lower-case names."""
    said = body.decode(errors="replace")
    message = " ".join((loose.text(loose.parse(body), "error", "message") or said).split())[:500]
    if refusal := headers.get(pod_layout.REFUSED_HEADER.lower()):
        return Failure("ProviderUnavailable" if refusal == "unreachable" else _GATEWAY.get(refusal, "Refused"), message)
    return Failure(_reason(status, said), f"{status} {message}".strip(), _retry_after(headers))


def is_too_long(error: str) -> bool:
    """Whether the conversation outgrew the model, which is the agent's doing."""
    return bool(_TOO_LONG.search(error))


def _reason(status: int, said: str) -> str:
    if status in (401, 402, 403) or (status in (400, 429) and _BAD_KEY.search(said)):
        return "KeyRefused"
    if status == 404 or (status == 400 and _BAD_MODEL.search(said)):
        return "UnknownModel"
    if status == 429:
        return "ProviderThrottled"
    return "ProviderUnavailable" if status >= 500 or status == 408 else "RequestRejected"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    seconds = headers.get("retry-after", "")
    return float(seconds) if re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", seconds) else None
