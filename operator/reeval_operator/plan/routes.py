"""Seals the way to a model, with its credentials, into a token that only the gateway can open."""

from collections.abc import Callable
from urllib.parse import urlsplit

from reeval_operator import providers
from reeval_operator.api.access import ModelAccess
from reeval_operator.api.environment import Header
from reeval_operator.api.sources import SecretRef
from reeval_operator.contracts.attempt import ModelRoute, Protocol
from reeval_operator.contracts.tokens import Purpose, RelayClaims

Read = Callable[[SecretRef], str]


def model_route(
    access: ModelAccess,
    provider: tuple[Protocol, str],
    *,
    restricted: bool,
    read: Read,
    seal: Callable[[Purpose, RelayClaims], str],
) -> ModelRoute:
    protocol, model = provider
    key = read(access.api_key.secret_ref).strip() if access.api_key and access.api_key.secret_ref else None
    claims: RelayClaims = {
        "protocol": protocol,
        "url": access.base_url,
        "key": key,
        "headers": headers(access.headers, read),
        "restricted": restricted,
    }
    host = urlsplit(access.base_url or providers.load(protocol).url).hostname or ""
    return {"token": seal("relay", claims), "host": host, "protocol": protocol, "model": model}


def headers(listed: list[Header], read: Read) -> dict[str, str]:
    return {one.name: (read(one.secret_ref) if one.secret_ref else one.value or "").strip() for one in listed}
