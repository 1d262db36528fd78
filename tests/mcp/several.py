"""The official Python client, over stdio and HTTP, in front of several reference servers under one policy."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

AURA, HERE, TOKEN = sys.argv[1], Path(__file__).parent, "made-up-token-of-the-harness"
GIT = [sys.executable, "-m", "mcp_server_git"]
FILES = ["node", str(HERE / "node_modules/.bin/mcp-server-filesystem"), "."]
GREETER = ["node", str(HERE / "stateless-server.js")]
POLICY = """policy several
import "git.json" prefix "repo_"
node repo_git_status { taints untrusted }
node write_file(path: string, content: string) { require clean: not tainted(untrusted) }
node greet(greeting: string) {
  require clean: not tainted(untrusted)
  ask every_time: true
}
"""


async def answer(_context: object, params) -> ElicitResult:
    return ElicitResult(action="accept", content={"approve": True} if "Aura" in params.message else {"name": "Ada"})


async def exercise(client: Client, tool: str, args: dict[str, str], said: str) -> None:
    """What the git server returns labels the session, which then closes the other server's tool."""
    assert {entry.name for entry in (await client.list_tools()).tools} == {"repo_git_status", tool}
    for name, arguments, is_error, part in [
        (tool, args, False, said),
        ("repo_git_status", {"repo_path": "."}, False, "No commits yet"),
        (tool, args, True, "`clean`"),
    ]:
        result = await client.call_tool(name, arguments)
        assert bool(result.is_error) == is_error and part in result.content[0].text, result


def arguments(other: list[str]) -> list[str]:
    Path("proxy.toml").write_text(
        f"[servers.git]\nprefix = 'repo_'\ncommand = {json.dumps(GIT)}\n[servers.other]\ncommand = {json.dumps(other)}"
    )
    return ["proxy", "several.aura", "--store", "memory", "--config", "proxy.toml"]


async def main() -> None:
    async with Client(StdioServerParameters(command=GIT[0], args=GIT[1:])) as client:
        Path("git.json").write_text((await client.list_tools()).model_dump_json(by_alias=True, exclude_none=True))
    Path("several.aura").write_text(POLICY)
    env = {**os.environ, "AURA_TOKEN": TOKEN, "LC_ALL": "C"}

    # The filesystem server speaks only the legacy revisions, so the client falls back to one.
    async with Client(StdioServerParameters(command=AURA, args=arguments(FILES), env=env)) as client:
        assert client.protocol_version == "2025-11-25"
        await exercise(client, "write_file", {"path": "a.md", "content": "x"}, "Successfully wrote")

    command = [AURA, *arguments(GREETER), "--listen", "0", "--elicitation", "on"]
    proxy = await asyncio.create_subprocess_exec(*command, env=env, stderr=subprocess.PIPE)
    try:
        while not (line := (await proxy.stderr.readuntil()).decode()).startswith("listening on "):
            pass
        async with httpx2.AsyncClient(
            headers={"authorization": f"Bearer {TOKEN}"}, timeout=60, trust_env=False
        ) as http:
            transport = streamable_http_client(f"{line.split()[-1]}/mcp", http_client=http)
            async with Client(transport, mode="2026-07-28", elicitation_callback=answer) as client:
                await exercise(client, "greet", {"greeting": "Hello"}, "Hello, Ada")
    finally:
        proxy.terminate()
        await proxy.communicate()


subprocess.run(["git", "init", "--quiet"], check=True)
asyncio.run(main())
