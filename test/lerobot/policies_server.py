"""A server of openpi's protocol, with openpi-client's own encoder. The prompt says how to answer.

As in openpi, an inference blocks the event loop. Each event is printed as a line of JSON.
"""

import asyncio
import json
import sys
import traceback
import zlib

import numpy as np
from openpi_client import msgpack_numpy
from websockets import ConnectionClosed
from websockets.asyncio.server import serve

KEY = sys.argv[1] if len(sys.argv) > 1 else None


def note(**event):
    print(json.dumps(event), flush=True)


def describe(value):
    if not isinstance(value, np.ndarray):
        return value
    return [value.dtype.name, value.shape, value.tolist() if value.ndim == 1 else zlib.crc32(value.tobytes())]


def infer(observation):
    note(seen={key: describe(value) for key, value in observation.items()})
    prompt = observation["prompt"]
    actions = np.full((3, 6), 50, np.float32)
    actions[:, 0] = [10, 20, 30]
    if prompt == "raise":
        raise KeyError(f"observation/joint_position {KEY}")
    if prompt == "slow":
        sys.stdin.readline()
    return {
        "slow": -actions * (np.arange(6) == 0),
        "nan": actions * np.array([[1], [np.nan], [1]]),
        "wild": actions * 40,
        "wide": np.zeros((3, 32)),
        "flat": actions[0],
        "empty": actions[:0],
        "words": np.full((3, 6), "1"),
        "none": None,
        "long": np.ones((5000, 6), np.float16),
        "huge": np.ones((1_000_000, 6), np.float32),
    }.get(prompt, actions)


async def handle(client):
    await client.send(msgpack_numpy.packb({"reset_pose": np.zeros(6)}))
    try:
        while True:
            observation = msgpack_numpy.unpackb(await client.recv())
            reply = msgpack_numpy.packb({"actions": infer(observation), "policy_timing": {"infer_ms": np.float64(1)}})
            await client.send(reply[:20] if observation["prompt"] == "garbled" else reply)
    except ConnectionClosed:
        note(closed=True)
    except KeyError:
        await client.send(traceback.format_exc())
        await client.close(1011)


def check_key(client, request):
    if KEY and request.headers.get("Authorization") != f"Api-Key {KEY}":
        return client.respond(401, "No.\n")


async def main():
    async with serve(handle, "127.0.0.1", 0, compression=None, max_size=None, process_request=check_key) as server:
        note(port=server.sockets[0].getsockname()[1])
        await server.serve_forever()


asyncio.run(main())
