"""A server on the official Python SDK. With a port as its argument it speaks streamable HTTP."""

import asyncio
import base64
import json
import os
import sys
import threading
from pathlib import Path

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.types import ToolAnnotations

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
READ = ToolAnnotations(read_only_hint=True)

server = MCPServer("python", log_level="WARNING")
counts = {"halts": 0, "cancels": 0}


@server.tool(annotations=READ)
def add(a: int, b: int) -> int:
    return a + b


@server.tool(annotations=READ)
def count() -> dict[str, int]:
    return {**counts, "pid": os.getpid()}


@server.tool(annotations=READ)
def photograph() -> Image:
    return Image(data=base64.b64decode(PIXEL), format="png")


@server.tool(annotations=READ)
def lost_track() -> str:
    return json.dumps({"success": False, "reason": "Tracking was lost.", "error_m": float("nan")})


@server.tool()
def jam() -> str:
    raise RuntimeError("The gripper jammed.")


@server.tool()
async def reach(ctx: Context) -> str:
    """Runs until it is cancelled."""
    await ctx.report_progress(1, 4, "reaching")
    try:
        await asyncio.Event().wait()
    finally:
        counts["cancels"] += 1
    return "reached"


@server.tool()
async def blocking_policy(marker: str) -> str:
    """Blocks the event loop, so that neither a cancel nor a halt is heard."""
    Path(marker).touch()
    threading.Event().wait(600)
    return "done"


@server.tool()
async def halt() -> dict[str, bool]:
    counts["halts"] += 1
    return {"success": True}


@server.tool()
async def silent_halt() -> None:
    await asyncio.Event().wait()


if len(sys.argv) > 2:
    server.run("sse", host="127.0.0.1", port=int(sys.argv[1]))
elif len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
