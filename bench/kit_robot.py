"""The robot of kit-loop.mjs: a Panda that is always at its goal, and two threads that decode 640x480 JPEG frames."""

import io
import itertools
import threading
import time
from collections.abc import Generator
from typing import Any

import numpy as np
import pybullet_data
from PIL import Image
from thea_robot import Robot

HZ = 30
robot = Robot("bench")
frames: dict[str, Any] = {}
joints = {f"panda_joint{at}": angle for at, angle in enumerate([0, -0.4, 0, -2.2, 0, 1.8, 0.8], 1)}
times: list[float] = []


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


def send(goal: dict[str, float]) -> None:
    times.append(time.monotonic())
    joints.update(goal)


arm = robot.arm(
    urdf=f"{pybullet_data.getDataPath()}/franka_panda/panda.urdf",
    tip="panda_grasptarget",
    joints=joints.copy,
    send=send,
)


@robot.motion(hz=HZ)
def loop(seconds: int) -> Generator[None, None, object]:
    """To and fro past the boxes. The time in which a way is planned, at rest, is not a step."""
    gaps_ms: list[float] = []
    for y_m in itertools.cycle((0.5, -0.5)):
        times.clear()
        yield from arm.move_to(0.5, y_m, 0.03, -90)
        gaps_ms += [(later - earlier) * 1000 for earlier, later in itertools.pairwise(times)]
        if len(gaps_ms) > seconds * HZ:
            break
    return {"gaps_ms": gaps_ms}


@robot.halt
def halt() -> None:
    """Nothing moves."""


@robot.observe
def observe() -> dict[str, Any]:
    return dict(frames)


for camera in ("wrist", "top"):
    threading.Thread(target=film, args=[camera], daemon=True).start()
robot.serve()
