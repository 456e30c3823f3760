"""The official Python client as the model. Its arguments: an address and a token, or the command of a stdio server."""

import asyncio
import json
import os
import re
import sys

from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client


async def main(first, *rest):
    if first.startswith("http"):
        server = streamable_http_client(
            first, http_client=create_mcp_http_client({"Authorization": f"Bearer {rest[0]}"})
        )
    else:
        server = StdioServerParameters(command=first, args=list(rest), env=dict(os.environ))
    async with Client(server) as client:
        seen = await client.call_tool("thea_observe", {})
        can = re.search(r"can_\d+", seen.content[0].text)[0]
        for _ in range(8):
            await client.call_tool("navigate_to", {"target": can})
            if not (await client.call_tool("pick_object", {"target": can})).is_error:
                break
        print(
            json.loads((await client.call_tool("thea_finish", {"goal": "pick up the can"})).content[0].text)["outcome"]
        )


asyncio.run(main(*sys.argv[1:]))
