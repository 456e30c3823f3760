"""The robot of kit-loop.mjs: a 30 Hz loop, and two threads that decode 640x480 JPEG frames, as for webcams."""

import io
import itertools
import threading
import time
from collections.abc import Generator
from typing import Any

import numpy as np
from PIL import Image
from thea_robot import Robot

HZ = 30
robot = Robot("bench")
frames: dict[str, Any] = {}


def film(name: str) -> None:
    rows, columns = np.mgrid[:480, :640]
    grain = np.random.default_rng(0).integers(0, 24, (480, 640, 3))
    jpeg = io.BytesIO()
    Image.fromarray((np.dstack([rows / 3, columns / 3, (rows + columns) / 5]) + grain).astype(np.uint8)).save(
        jpeg, "JPEG"
    )
    while True:
        frames[name] = np.asarray(Image.open(io.BytesIO(jpeg.getvalue())))
        time.sleep(-time.monotonic() % (1 / HZ))


def gaps_ms(times: list[float]) -> dict[str, list[float]]:
    return {"gaps_ms": [(later - earlier) * 1000 for earlier, later in itertools.pairwise(times)]}


@robot.motion(hz=HZ)
def loop(seconds: int) -> Generator[None, None, object]:
    times = []
    for _ in range(seconds * HZ):
        times.append(time.monotonic())
        yield
    return gaps_ms(times)


@robot.halt
def halt() -> None:
    """Nothing moves."""


@robot.observe
def observe() -> dict[str, Any]:
    return dict(frames)


for camera in ("wrist", "top"):
    threading.Thread(target=film, args=[camera], daemon=True).start()
robot.serve()
