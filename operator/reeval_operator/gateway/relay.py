"""Passes model and MCP requests on with the real credentials, which the attempt's token holds and cannot show."""

import ssl
from collections.abc import AsyncIterator

import aiohttp
from aiohttp import web
from yarl import URL

from reeval_operator import providers
from reeval_operator.contracts import pod_layout
from reeval_operator.contracts.tokens import RelayClaims
from reeval_operator.gateway import mcp
from reeval_operator.gateway.config import Config
from reeval_operator.gateway.upstreams import Upstreams
from reeval_operator.network import addresses
from reeval_operator.providers import loose, wire


class _Refusal(Exception):
    def __init__(self, status: int, kind: str, message: str) -> None:
        super().__init__(message)
        self.response = web.Response(
            status=status,
            body=wire.error_body(message),
            content_type="application/json",
            headers={pod_layout.REFUSED_HEADER: kind},
        )


def application(config: Config) -> web.Application:
    upstreams = Upstreams(config)

    async def connections(_: web.Application) -> AsyncIterator[None]:
        async with upstreams:
            yield

    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            claims = config.sealer.open("relay", request.headers.get(pod_layout.TOKEN_HEADER, ""))
            if claims is None:
                raise _Refusal(403, "token", "the gateway does not accept this attempt's token, which may have expired")
            async with await _send(upstreams, request, claims) as answer:
                return await _pass_back(request, answer, claims)
        except _Refusal as refusal:
            return refusal.response

    app = web.Application(client_max_size=wire.LARGEST_REQUEST)
    app.cleanup_ctx.append(connections)
    app.router.add_route("*", "/{path:.*}", handle)
    return app


def _destination(request: web.Request, claims: RelayClaims) -> tuple[str, dict[str, str]]:
    """The upstream's URL, and the headers that carry the credentials."""
    if claims["protocol"] == "mcp":
        if claims["url"] and request.method in ("GET", "POST", "DELETE"):
            return claims["url"], {name.lower(): value.strip() for name, value in claims["headers"].items()}
    else:
        provider = providers.load(claims["protocol"])
        if request.method == "POST" and (url := provider.upstream(claims["url"], request.raw_path)):
            return url, provider.key_headers((claims["key"] or "").strip())
    raise _Refusal(404, "path", f"{request.method} {request.path[:200]} is not relayed; only inference requests are")


async def _body(request: web.Request, claims: RelayClaims) -> bytes | aiohttp.StreamReader | None:
    """Held in memory only where it has to be inspected, or sent again after a redirect."""
    if claims["protocol"] == "mcp":
        return await request.read() or None
    if not claims["restricted"]:
        return request.content if request.can_read_body else None
    body = await request.read()
    parsed = loose.parse_request(body)
    if parsed is None:
        raise _Refusal(400, "body", wire.UNREADABLE)
    if found := providers.load(claims["protocol"]).web_use(parsed):
        raise _Refusal(400, "web", f"{found[:100]} would reach the web through the provider, and egress is restricted")
    return body


async def _send(upstreams: Upstreams, request: web.Request, claims: RelayClaims) -> aiohttp.ClientResponse:
    address, credentials = _destination(request, claims)
    url = URL(address)
    if not all(value.isascii() and value.isprintable() for value in credentials.values()):
        raise _Refusal(403, "key", f"the credential for {url.host} holds characters that no header may; fix its Secret")
    body = await _body(request, claims)
    headers = wire.request_headers(request.headers.items()) | credentials | {"accept-encoding": "identity"}
    if body is not None and request.content_length is not None:
        headers["content-length"] = str(request.content_length)
    try:
        if claims["protocol"] == "mcp":
            assert not isinstance(body, aiohttp.StreamReader)
            endpoint = request.headers.get(pod_layout.ENDPOINT_HEADER)
            return await mcp.request(upstreams, request.method, url, endpoint, headers, body)
        return await upstreams.request(request.method, url, headers, body)
    except addresses.Refused as error:
        raise _Refusal(403, "address", str(error)) from None
    except ssl.SSLCertVerificationError as error:
        message = f"{url.host}'s certificate is not trusted; add its authority to the chart's extraCA ({error})"
        raise _Refusal(502, "tls", message) from None
    except aiohttp.ClientHttpProxyError as error:  # its text would show the proxy's password
        raise _Refusal(502, "unreachable", f"the upstream proxy answered {error.status} for {url.host}") from None
    except (aiohttp.ClientError, OSError) as error:
        cause = str(error) if isinstance(error, OSError) else type(error).__name__
        raise _Refusal(502, "unreachable", f"the gateway could not reach {url.host}: {cause}") from None


async def _pass_back(request: web.Request, answer: aiohttp.ClientResponse, claims: RelayClaims) -> web.StreamResponse:
    if 300 <= answer.status < 400:
        raise _Refusal(502, "redirect", f"{answer.url.host} redirects, which is never followed; give the final URL")
    headers = wire.response_headers(answer.headers.items())
    response = web.StreamResponse(status=answer.status, headers=headers)
    try:
        await response.prepare(request)
        if answer.ok:
            async for data in answer.content.iter_any():
                await response.write(data)
        else:
            await response.write(wire.masked(await _error_text(answer), [claims["key"], *claims["headers"].values()]))
    except (aiohttp.ClientError, OSError):
        if request.transport:
            request.transport.close()  # so that a broken answer does not look whole
    return response


async def _error_text(answer: aiohttp.ClientResponse) -> bytes:
    text = b""
    while len(text) < wire.LARGEST_ERROR and (data := await answer.content.readany()):
        text += data
    return text
