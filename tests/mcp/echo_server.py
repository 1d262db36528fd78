"""A server on the official Python SDK that speaks every revision over HTTP, and wants an argument as a header."""

import socket
import sys
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import MCPServer
from pydantic import Field

server = MCPServer("echo")


@server.tool()
def echo(message: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Message"})]) -> str:
    return f"Echo: {message}"


listener = socket.create_server(("127.0.0.1", 0))
print(f"listening on http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
config = uvicorn.Config(server.streamable_http_app(), log_level="error", timeout_graceful_shutdown=1)
uvicorn.Server(config).run([listener])
