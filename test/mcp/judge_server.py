"""A robot whose judge answers as it is told to, and says what it was asked."""

import json

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("judge")
asked = []


@server.tool()
def push(answers: list[str], ctx: Context):
    meta = dict(ctx.request_context.meta)
    asked.append({key: meta[key] for key in ("thea/call_id", "thea/segment")})
    return {"success": True, "run_id": "run"}


@server.tool()
def evaluate(post_condition: str, tool: str, arguments: dict, segment: int, more_to_run: bool):
    asked.append({"post_condition": post_condition, "tool": tool, "segment": segment, "more_to_run": more_to_run})
    answer = arguments["answers"][segment - 1]
    if answer == "raise":
        raise RuntimeError("the force sensor is off")
    return json.loads(answer)


@server.tool()
def record():
    return {"asked": asked}


@server.tool()
def halt():
    return True


server.run()
