"""An MCP server made with the official SDK, over each of its transports. Run as a script, it speaks stdio."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from mcp.server.mcpserver import Context, MCPServer

TOOLS = {"echo": "Repeats a text."}


def server() -> MCPServer:
    made = MCPServer("tides", log_level="CRITICAL")

    @made.tool(description=TOOLS["echo"])
    async def echo(text: str, context: Context) -> str:
        await context.report_progress(1, 2)
        return f"remote {text}"

    return made


@contextmanager
def served(app: object, address: str = "127.0.0.1") -> Iterator[int]:
    """Yields the port."""
    import uvicorn

    running = uvicorn.Server(uvicorn.Config(app, log_config=None, log_level="critical", ws="none"))
    with socket.create_server((address, 0)) as listener:
        thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            running.should_exit = running.force_exit = True
            thread.join(5)


if __name__ == "__main__":
    server().run()
