"""Proves that each MCP server starts. Some harnesses go on without one in silence, and its variant looks useless."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING

from reeval_operator.errors import InfraError
from reeval_operator.harnesses.shared.mcp import START_TIMEOUT

if TYPE_CHECKING:
    from reeval_operator.contracts.attempt import McpServer, Route
    from reeval_operator.supervisor.egress.relay import Relay

# (command, stdin, until, env, timeout) -> whether `until` appeared on stdout in time, and the tail of the output
RunUntil = Callable[[str, bytes, bytes, dict[str, str], float], tuple[bool, str]]

_HELLO = json.dumps(
    {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "initialize",
        "params": {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "reeval", "version": "1"},
        },
    }
).encode()
_WELCOME = b'"serverInfo"'  # in every answer to `initialize`, and not in an echo of it


def prove(servers: list[McpServer], run: RunUntil, relay: Relay | None) -> None:
    """Raises InfraError. Every variable already has its `value`."""
    for server in servers:
        if "route" in server:
            assert relay, "a remote server needs the relay"
            _prove_remote(server["name"], server["route"], relay)
        else:
            _prove_local(server, run)


def _prove_local(server: McpServer, run: RunUntil) -> None:
    env = {variable["name"]: variable["value"] for variable in server.get("env", [])}
    started, output = run(f"exec {shlex.join(server['command'])}", _HELLO + b"\n", _WELCOME, env, START_TIMEOUT)
    if not started:
        raise InfraError(
            "McpFailed",
            f"the MCP server {server['name']} exited, or did not answer in {START_TIMEOUT}s; check its `command`, "
            f"and that the image or `setup` provides it: {output.strip()[-1000:] or 'it printed nothing'}",
        )


def _prove_remote(name: str, route: Route, relay: Relay) -> None:
    from reeval_operator.supervisor.egress.relay import gateway_client

    headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    answer = relay.send(route, gateway_client.Request(f"/mcp/{name}", headers, _HELLO))
    said = b""
    try:
        for data in answer.chunks():
            said += data
            if _WELCOME in said or len(said) > 2**20 or re.search(rb'"error"\s*:', said):
                break
    except gateway_client.BROKEN:
        said += b" (the connection was cut)"
    if answer.failure or _WELCOME not in said:
        cause = answer.failure.detail if answer.failure else said[:300].decode(errors="replace")
        raise InfraError(
            "McpUnavailable" if answer.failure and answer.failure.passing else "McpFailed",
            f"the MCP server {name} at {route['host']} did not start a session; check its `url` and `headers`: {cause}",
        )
    if session := answer.headers.get("mcp-session-id"):
        relay.send_once(
            route, gateway_client.Request(f"/mcp/{name}", {"mcp-session-id": session}, b"", "DELETE")
        ).body.close()
