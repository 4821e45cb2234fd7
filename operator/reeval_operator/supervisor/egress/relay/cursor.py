"""Relays Cursor's SDK to its service. The model's requests do not pass here, but its tokens, calls and failures do."""

from __future__ import annotations

import io
import json
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from reeval_operator.errors import InfraError
from reeval_operator.harnesses.base import NO_KEY
from reeval_operator.providers import cursor, failures
from reeval_operator.providers.cursor_stream import WEB_TOOLS, Stream, failure_in
from reeval_operator.supervisor.egress.relay.gateway_client import BROKEN, Answer, Request
from reeval_operator.supervisor.egress.relay.relay import Relay
from reeval_operator.supervisor.egress.relay.retry import fault

if TYPE_CHECKING:
    from reeval_operator.contracts.attempt import Agent, ModelCall, ModelRoute
    from reeval_operator.providers.endings import Counts
    from reeval_operator.providers.failures import Failure
    from reeval_operator.providers.requests import Call
    from reeval_operator.supervisor.egress.relay.server import Client

SILENCE = 25.0  # seconds; the service sends heartbeats, and the SDK gives up on a stream after 30 without one


class _Run:
    """One stream of the service's, and the client that reads it."""

    def __init__(self, request: Request, client: Client) -> None:
        self.id = request.headers.get("x-request-id")
        self.first_id = request.headers.get("x-original-request-id")  # the same when the SDK tries again
        self.client, self.stream = client, Stream()
        self.heard_at = time.monotonic()
        self.open = True

    @property
    def is_read(self) -> bool:
        return self.open and not (self.stream.ended or self.stream.failure or self.client.gone())


class CursorRelay(Relay):
    """Only the main conversation's failures excuse the harness.

    The agent's commands run while that stream is open, so a stream that they open is never taken for it.
    """

    def __init__(self, gateway_host: str, agent: Agent, *arguments: Any, **options: Any) -> None:
        super().__init__(gateway_host, agent, *arguments, **options)
        assert agent["route"]
        self.on_call: Callable[[Call], None] = lambda _: None  # told of each tool call as it begins, and as it ends
        self._service: ModelRoute = agent["route"]
        self._restricted = agent["restricted"]
        self._runs: list[_Run] = []
        self._main: _Run | None = None
        self._opening = threading.Lock()

    @property
    def calls(self) -> list[ModelCall]:
        ours = []
        for run in list(self._runs):
            ours += (counted := [self._model_call(counts) for counts in run.stream.counts])
            if counted and not run.stream.ended:
                counted[-1]["estimated"] = True  # a model call that was cut short is never counted
        return ours + super().calls

    @property
    def excuse(self) -> InfraError | None:
        main = self._main
        if main and main.open and not main.stream.ended and time.monotonic() - main.heard_at > SILENCE:
            return self._fault(failures.broken("the service fell silent"))
        return super().excuse

    def _model_call(self, counts: Counts) -> ModelCall:
        call: ModelCall = {
            "protocol": "cursor",
            "model": self._service["model"],
            "by": "agent",
            "input": counts.input,
            "output": counts.output,
            "cacheRead": counts.cache_read,
            "cacheWrite": counts.cache_write,
        }
        if price := self._service.get("price"):
            call["price"] = price
        return call

    def _serve(self, request: Request, client: Client) -> None:
        if request.target == cursor.EXCHANGE:  # the gateway makes the real exchange, and keeps the token
            token = json.dumps({"accessToken": NO_KEY}).encode()
            client.answer(Answer(200, {"content-type": "application/json"}, io.BytesIO(token)))
        elif request.target == cursor.STREAM:
            self._serve_run(request, client)
        elif cursor.PROVIDER.upstream(None, request.target):
            self._serve_call(request, client)
        else:
            super()._serve(request, client)

    def _serve_call(self, request: Request, client: Client) -> None:
        """A turn needs the catalogue of models and the SDK's own messages. It does without the account's settings."""
        main, route = self._main if self._main and self._main.is_read else None, self._service
        begins_turn = not main and (request.method, request.target) == ("GET", cursor.MODELS)
        of_main = main and request.target == cursor.APPEND and main.id == request.headers.get("x-request-id")
        answer = _explained(self.send(route, request, client.gone) if begins_turn else self.send_once(route, request))
        if answer.failure and (begins_turn or of_main):
            self._failed(answer.failure)
        client.answer(answer)

    def _serve_run(self, request: Request, client: Client) -> None:
        run = self._open(request, client)
        try:
            answer = _explained(self.send_once(self._service, request))
            if answer.failure:
                run.stream.failure = answer.failure
                self._note(run)
                client.answer(answer)
            else:
                with answer.body:
                    client.answer(answer, self._read(run, answer))
        finally:
            run.open = False

    def _open(self, request: Request, client: Client) -> _Run:
        run = _Run(request, client)
        with self._opening:
            self._runs = [each for each in self._runs if each.open or each.stream.counts] + [run]
            last = self._main
            if "x-parent-request-id" not in request.headers and not (last and last.is_read):
                if last and last.open and last.first_id == run.first_id:
                    run.heard_at = last.heard_at  # the SDK gave up on a silent stream
                self._main = run
                self._retrier.harness_asked()
        return run

    def _read(self, run: _Run, answer: Answer) -> Iterator[bytes]:
        """Each part is acted on before the client sees it, because the SDK may exit the moment that it does."""
        stream = run.stream
        try:
            for data in answer.chunks():
                run.heard_at, failed = time.monotonic(), stream.failure
                for call in stream.feed(data):
                    self._called(call)
                if not failed:
                    self._note(run)
                yield data
        except BROKEN:
            pass  # the SDK sees that the last frame is missing
        if not (stream.ended or stream.failure or run.client.gone()):
            stream.close()
            self._note(run)

    def _called(self, call: Call) -> None:
        self.on_call(call)
        if self._restricted and call.tool in WEB_TOOLS and call.ok:
            message = f"Cursor's service ran {call.tool}, though egress is restricted and it was told not to"
            self._on_fault(InfraError("HarnessFailed", message))

    def _note(self, run: _Run) -> None:
        failure = run.stream.failure
        if run is self._main and run.stream.answered:
            self.answered, self.broken, self._excuse = True, None, None
        if failure and failure.of_account:
            self._on_fault(self._fault(failure))
        elif failure and run is self._main:
            self._failed(failure)

    def _failed(self, failure: Failure) -> None:
        """The SDK tries again after a passing failure, and the attempt's clock stands still while it waits."""
        self.throttled += failure.reason == "ProviderThrottled"
        if failure.passing:
            self.broken = self._fault(failure)
            self._retrier.await_harness()
        elif not (self.answered and failure.reason in ("RequestRejected", "Refused")):
            self._excuse = self._fault(failure)

    def _fault(self, failure: Failure) -> InfraError:
        return fault(failure, self._service["host"], self._service["model"])


def _explained(answer: Answer) -> Answer:
    if not answer.failure:
        return answer
    body = answer.body.read()
    return answer._replace(body=io.BytesIO(body), failure=failure_in(body, answer.failure))
