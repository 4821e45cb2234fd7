"""A real language model that is small enough for one core, behind llama.cpp's server. `make soak` sets it up."""

import socket
import subprocess
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support.cluster import until
from tests.support.model_server import KEY
from tests.support.small_model_setup import NAME, SERVER, WEIGHTS


@contextmanager
def served(address: str, log: Path) -> Iterator[int]:
    """Yields its port. It takes one request at a time, and always picks the likeliest token."""
    assert SERVER.exists() and WEIGHTS.exists(), "run `make small-model` first"
    with socket.create_server((address, 0)) as free:
        port = free.getsockname()[1]
    options = {"model": WEIGHTS, "alias": NAME, "host": address, "port": port, "api-key": KEY, "ctx-size": 4096}
    options |= {"threads": 1, "parallel": 1, "temp": 0, "repeat-penalty": 1.1, "n-predict": 300}
    arguments = [str(word) for name, value in options.items() for word in (f"--{name}", value)]
    command = [SERVER, *arguments, "--metrics", "--offline"]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as server:
        try:
            until(lambda: server.poll() is not None or _get(address, port, "/health"))
            assert server.poll() is None, log.read_text()
            yield port
        finally:
            server.kill()


def tokens(address: str, port: int) -> dict[str, int]:
    """The server's own totals, which it keeps apart from the counts in its answers. Cache reads are in neither."""
    lines = _get(address, port, "/metrics").splitlines()
    totals = dict(line.removeprefix("llamacpp:").split() for line in lines if not line.startswith("#"))
    return {"input": int(totals["prompt_tokens_total"]), "output": int(totals["tokens_predicted_total"])}


def _get(address: str, port: int, path: str) -> str:
    request = urllib.request.Request(f"http://{address}:{port}{path}", headers={"authorization": f"Bearer {KEY}"})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as response:
            return response.read().decode()
    except OSError:
        return ""
