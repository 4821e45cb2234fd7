"""What may cross the relay, in either direction."""

import json
from collections.abc import Iterable
from urllib.parse import quote

LARGEST_REQUEST = 32 * 2**20
LARGEST_ERROR = 2**16
SHORTEST_SECRET = 8
UNREADABLE = "the request must be one JSON object, with no key given twice and fewer than 500,000 values"

# Nothing here names an account or a project, so an agent cannot make a good key look bad.
_REQUEST_HEADERS = (
    *("accept", "content-type", "user-agent", "anthropic-version", "anthropic-beta", "x-app", "openai-beta"),
    *("originator", "session-id", "session_id", "thread-id", "x-goog-api-client", "last-event-id"),
    *("connect-protocol-version", "connect-timeout-ms", "x-cursor-client-type", "x-cursor-client-version"),
    *("x-cursor-sdk-version", "x-cursor-streaming", "x-ghost-mode", "x-blob-encryption-key", "x-request-id"),
    *("x-original-request-id", "x-parent-request-id", "x-root-parent-request-id", "x-parent-agent-tool-call-id"),
)
_REQUEST_FAMILIES = ("mcp-", "x-claude-code-", "x-codex-", "x-openai-", "x-stainless-")
_RESPONSE_HEADERS = ("content-type", "retry-after", "request-id", "x-request-id", "x-should-retry", "openai-model")
_RESPONSE_FAMILIES = ("mcp-", "retry-after-", "anthropic-ratelimit-", "x-ratelimit-", "x-codex-", "x-reasoning-")


def request_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    return _only(headers, _REQUEST_HEADERS, _REQUEST_FAMILIES)


def response_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    return _only(headers, _RESPONSE_HEADERS, _RESPONSE_FAMILIES)


def _only(headers: Iterable[tuple[str, str]], names: tuple[str, ...], families: tuple[str, ...]) -> dict[str, str]:
    plain = ((name.lower(), value) for name, value in headers if value.isascii() and value.isprintable())
    return {name: value for name, value in plain if name in names or name.startswith(families)}


def error_body(message: str) -> bytes:
    """An error in a shape that every provider's client can read."""
    return json.dumps({"type": "error", "error": {"type": "reeval_error", "message": f"reeval: {message}"}}).encode()


def masked(body: bytes, credentials: Iterable[str | None]) -> bytes:
    """Some servers quote the credential that they refuse."""
    mask = Mask(credentials)
    return mask.feed(body) + mask.close()


class Mask:
    """Hides credentials in an answer as it passes: with or without a `Bearer`, and as JSON or a URL may spell them."""

    def __init__(self, credentials: Iterable[str | None], shortest: int = SHORTEST_SECRET) -> None:
        words = {word for credential in credentials for word in (credential or "").split() if len(word) >= shortest}
        spelled = {form.encode(errors="replace") for word in words for form in _spellings(word)}
        self._forms = sorted(spelled, key=len, reverse=True)
        self._held = b""

    def feed(self, data: bytes) -> bytes:
        """Holds back the end of an unfinished line, in which a credential may have begun."""
        data = self._held + data
        for form in self._forms:
            data = data.replace(form, b"***")
        longest = len(self._forms[0]) if self._forms else 0
        end = max(data.rfind(b"\n") + 1, data.rfind(b"\r") + 1, len(data) - longest)
        self._held = data[end:]
        return data[:end]

    def close(self) -> bytes:
        return self._held


def _spellings(word: str) -> set[str]:
    """Besides JSON's own escapes, PHP's encoder escapes `/`, Google's `=`, and .NET's `+`."""
    plain = json.dumps(word)[1:-1]
    escaped = (plain.replace(*pair) for pair in (("/", "\\/"), ("=", "\\u003d"), ("+", "\\u002B")))
    return {word, plain, *escaped, quote(word, safe="", errors="replace")}
