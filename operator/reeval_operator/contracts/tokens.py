"""Sealed tokens: claims that only holders of the release's key can read or make, and that expire."""

import base64
import hashlib
import hmac
import json
import time
from typing import Any, Literal, TypedDict

from cryptography.fernet import Fernet, InvalidToken

from reeval_operator.contracts.attempt import Protocol

Purpose = Literal["attempt", "proxy", "relay"]


class AttemptClaims(TypedDict):
    run: str
    key: str


class ProxyClaims(TypedDict):
    allow: list[str] | None  # host patterns; None is any host


class RelayClaims(TypedDict):
    protocol: Protocol | Literal["mcp"]
    url: str | None  # None is the provider's own
    key: str | None
    headers: dict[str, str]
    restricted: bool


class Sealer:
    def __init__(self, secret: str) -> None:
        self._secret = secret.encode()
        self._fernet = Fernet(base64.urlsafe_b64encode(hashlib.sha256(self._secret).digest()))

    def seal(self, purpose: Purpose, claims: AttemptClaims | ProxyClaims | RelayClaims, lifetime: float) -> str:
        return self._fernet.encrypt(json.dumps([purpose, time.time() + lifetime, claims]).encode()).decode()

    def open(self, purpose: Purpose, token: str) -> Any:
        """The claims, or None if the token is forged, expired or for another purpose."""
        try:
            sealed_for, expires, claims = json.loads(self._fernet.decrypt(token))
        except (InvalidToken, ValueError):
            return None
        return claims if sealed_for == purpose and time.time() < expires else None

    def fingerprint(self, credential: str) -> str:
        """Tells credentials apart in the cache without giving a way to guess them."""
        return hmac.new(self._secret, credential.encode(), hashlib.sha256).hexdigest()
