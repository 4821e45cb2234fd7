"""Relays requests, counts their tokens, and reports the failures that are not the agent's."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, closing
from typing import TYPE_CHECKING, Literal

from reeval_operator import providers
from reeval_operator.contracts import pod_layout
from reeval_operator.errors import InfraError
from reeval_operator.providers import failures, loose, wire
from reeval_operator.providers.failures import Failure
from reeval_operator.providers.meter import Meter
from reeval_operator.supervisor.egress.relay import gateway_client
from reeval_operator.supervisor.egress.relay.blame import Trust
from reeval_operator.supervisor.egress.relay.gateway_client import Answer, Request
from reeval_operator.supervisor.egress.relay.retry import Retrier, fault
from reeval_operator.supervisor.egress.relay.server import Client, Server

if TYPE_CHECKING:
    from reeval_operator.contracts.attempt import Agent, ModelCall, ModelRoute, Route


class Relay:
    def __init__(
        self,
        gateway_host: str,
        agent: Agent,
        stopped: Callable[[], AbstractContextManager[None]],
        on_fault: Callable[[InfraError], None],
        *,
        gateway_port: int = pod_layout.RELAY_PORT,
    ) -> None:
        self.calls: list[ModelCall] = []
        self.throttled = 0
        self.answered = False  # by the agent's model, even once
        self.excuse: InfraError | None = None  # if the harness ends its turn in error, this is why, and not its fault
        # Told of each model request that the provider accepts, with its model and whether the harness itself sent it.
        self.on_accepted: Callable[[Request, str, bool], None] = lambda *_: None
        self._gateway = (gateway_host, gateway_port)
        self._route = agent["route"]
        self._mcp = {f"/mcp/{server['name']}": server["route"] for server in agent["mcp"] if "route" in server}
        self._retrier = Retrier(stopped)
        self._on_fault = on_fault
        self._trust = Trust(self._route["model"] if self._route else "")

    def start(self, port: int = pod_layout.LOCAL_RELAY_PORT) -> Server:
        server = Server(port, self._serve)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return server

    def send_once(self, route: Route, request: Request) -> Answer:
        return gateway_client.send(self._gateway, route, request)

    def send(self, route: Route, request: Request, gone: Callable[[], bool] = lambda: False) -> Answer:
        """Sends a request that is safe to repeat, waiting out passing failures."""

        def once() -> Answer:
            answer = self.send_once(route, request)
            if answer.failure and answer.failure.passing:
                self.throttled += answer.failure.reason == "ProviderThrottled"
                self.excuse = fault(answer.failure, route["host"], "the model")  # a harness may tire before we do
            else:
                self.excuse = None
            return answer

        return self._retrier.outlast(once, lambda failure: failure.passing, gone)

    def count(self, meter: Meter, route: ModelRoute, model: str, by: Literal["agent", "judge"]) -> None:
        if any(meter.tokens.values()):
            tokens = meter.tokens.get
            self.calls.append(
                {
                    "protocol": route["protocol"],
                    "model": model,
                    "by": by,
                    "input": tokens("input", 0),
                    "output": tokens("output", 0),
                    "cacheRead": tokens("cacheRead", 0),
                    "cacheWrite": tokens("cacheWrite", 0),
                }
            )

    def _serve(self, request: Request, client: Client) -> None:
        if route := self._mcp.get(request.target):
            self._serve_mcp(route, request, client)
        elif self._route and providers.load(self._route["protocol"]).upstream(None, request.target):
            self._serve_model(self._route, request, client)
        else:
            client.refuse(404, f"{request.target[:200]} is not relayed; only inference requests and MCP servers are")

    def _serve_mcp(self, route: Route, request: Request, client: Client) -> None:
        """A server's own errors are part of what is evaluated, so only the gateway's outages are waited out."""
        answer = self._retrier.outlast(
            lambda: self.send_once(route, request),
            lambda failure: failure.reason == "GatewayUnavailable",
            client.gone,
        )
        if answer.failure and answer.failure.reason == "GatewayUnavailable":
            self._on_fault(fault(answer.failure, route["host"], "the MCP server"))
        client.answer(answer)

    def _serve_model(self, route: ModelRoute, request: Request, client: Client) -> None:
        provider = providers.load(route["protocol"])
        parsed = loose.parse_request(request.body)
        if parsed is None:
            return client.refuse(400, wire.UNREADABLE)
        model = provider.model(request.target, parsed)[:200]
        if amended := provider.with_usage(request.target, parsed):
            request = request._replace(body=json.dumps(amended).encode())
        hide_usage = amended is not None
        del parsed, amended

        trusted = self._trust.covers(request, model)
        answer = self.send(route, request, client.gone) if trusted else self.send_once(route, request)
        if answer.failure:
            if trusted:
                self._blame(answer.failure, route, model)
            return client.answer(answer)
        self.answered = True
        self._trust.answered(request, model)
        self.on_accepted(request, model, trusted)
        meter = Meter(provider, streamed=answer.streamed, hide_usage=hide_usage)
        with closing(self._metered(answer, meter, route, model, trusted)) as chunks:
            return client.answer(answer, chunks)

    def _blame(self, failure: Failure, route: ModelRoute, model: str) -> None:
        match self._trust.verdict(failure, model):
            case "fault":
                self._on_fault(fault(failure, route["host"], model))
            case "excuse":
                self.excuse = fault(failure, route["host"], model)
            case Request() as once_answered:
                again = self.send(route, once_answered)
                again.body.close()
                if again.failure:
                    self._on_fault(fault(again.failure, route["host"], route["model"]))

    def _metered(
        self, answer: Answer, meter: Meter, route: ModelRoute, model: str, trusted: bool
    ) -> Generator[bytes, None, None]:
        try:
            yield from map(meter.feed, answer.chunks())
            yield meter.close()
        except gateway_client.BROKEN:
            meter.error = "the connection was cut"
            raise
        finally:
            self.count(meter, route, model, "agent")
            if trusted:
                broke = meter.error and not failures.is_too_long(meter.error)
                failure = Failure("ProviderUnavailable", f"the answer broke off: {(meter.error or '')[:500]}")
                self.excuse = fault(failure, route["host"], model) if broke else None
