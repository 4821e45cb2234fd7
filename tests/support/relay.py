"""Both halves of the relay, over real sockets, before a scripted model."""

import http.client
import json
import threading
from contextlib import ExitStack, contextmanager

import pytest

from reeval_operator.supervisor.egress.relay import Relay
from tests.support.model_server import ModelServer, Say
from tests.support.model_server_gateway import agent, gateway, loopback_is_reachable, route
from tests.support.reasons import is_replaced

PATHS = {
    "/v1/messages": "anthropic",
    "/v1/responses": "openai",
    "/v1/chat/completions": "openai",
    "/v1beta/models/m1:streamGenerateContent?alt=sse": "gemini",
}
SHELL = {"user-agent": "curl/8"}


class Rig:
    """What an agent sees on localhost, and what the supervisor learns."""

    def __init__(self, stack, gateway_port, script, protocol="anthropic", url=None, servers=(), **claims):
        self.model = stack.enter_context(ModelServer(script))
        self.faults, self.stops, self.stopped_now = [], 0, 0
        to_model = route(protocol, (url or "http://localhost:{}").format(self.model.port), **claims)
        ours = agent(route=to_model, mcp=list(servers))
        self.relay = Relay("127.0.0.1", ours, self._stopped, self.faults.append, gateway_port=gateway_port)
        server = stack.enter_context(self.relay.start(0))
        stack.callback(lambda: threading.Thread(target=server.shutdown, daemon=True).start())
        self.port = server.server_address[1]

    @contextmanager
    def _stopped(self):
        self.stops += 1
        self.stopped_now += 1
        try:
            yield
        finally:
            self.stopped_now -= 1

    def send(self, path="/v1/messages", headers=None, **body):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=20)
        text = json.dumps({"model": "m1", "stream": True} | body)
        connection.request("POST", path, text, {"user-agent": "harness/1"} | (headers or {}))
        return connection

    def open(self, *arguments, **body):
        return self.send(*arguments, **body).getresponse()

    def ask(self, *arguments, **body):
        with self.open(*arguments, **body) as response:
            return response.status, response.read().decode()

    @property
    def reasons(self):
        return [(fault.reason, is_replaced(fault)) for fault in self.faults]


@pytest.fixture
def rig(monkeypatch):
    monkeypatch.setenv("REEVAL_PROVIDER_PATIENCE", "0.2")
    with ExitStack() as stack:
        stack.enter_context(loopback_is_reachable())
        port = stack.enter_context(gateway())

        def make(script=lambda _: Say("hello"), port=port, patience=None, **options):
            if patience:
                monkeypatch.setenv("REEVAL_PROVIDER_PATIENCE", str(patience))
            return Rig(stack, port, script, **options)

        yield make


def in_turn(*replies):
    left = list(replies)
    return lambda _: left.pop(0) if left[1:] else left[0]
