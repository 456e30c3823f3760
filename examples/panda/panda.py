"""PyBullet's Panda and a cube. As a real controller does, it goes on to its last target until it is told otherwise."""

import math
import threading
import time
from collections.abc import Iterator

import numpy as np
import pybullet as p
import pybullet_data
from numpy.typing import NDArray

ARM, FINGERS, HAND = list(range(7)), [9, 10], 11
DOWN = p.getQuaternionFromEuler([math.pi, 0, 0])
STEP_M = 0.004

# PyBullet is not safe for threads.
lock = threading.RLock()
p.connect(p.DIRECT)
p.setAdditionalSearchPath(pybullet_data.getDataPath())
p.setGravity(0, 0, -9.8)
p.loadURDF("plane.urdf")
body = p.loadURDF("franka_panda/panda.urdf", useFixedBase=True)
cube = p.loadURDF("cube_small.urdf", [0.5, 0, 0.025])


def joints() -> dict[str, float]:
    with lock:
        return {f"joint_{joint + 1}": p.getJointState(body, joint)[0] for joint in ARM}


def cube_at() -> list[float]:
    with lock:
        return list(p.getBasePositionAndOrientation(cube)[0])


def holds_cube() -> bool:
    with lock:
        return cube_at()[2] > 0.1 and all(p.getContactPoints(body, cube, finger) for finger in FINGERS)


def picture() -> NDArray[np.uint8]:
    view = p.computeViewMatrix([1.3, 0.5, 0.6], [0.3, 0, 0.2], [0, 0, 1])
    with lock:
        pixels = p.getCameraImage(160, 120, view, p.computeProjectionMatrixFOV(50, 4 / 3, 0.1, 5))[2]
    return np.array(pixels, np.uint8).reshape(120, 160, 4)


def stop() -> None:
    with lock:
        p.setJointMotorControlArray(body, ARM, p.POSITION_CONTROL, list(joints().values()))


def start_again(cube_x: float, cube_y: float) -> None:
    with lock:
        for joint, angle in zip(ARM, [0, -0.4, 0, -2.2, 0, 1.8, 0.8], strict=True):
            p.resetJointState(body, joint, angle)
        p.resetBasePositionAndOrientation(cube, [cube_x, cube_y, 0.025], [0, 0, 0, 1])
        stop()


def move_hand(*goal: float) -> Iterator[None]:
    """Each step sends the next target on a straight line."""
    with lock:
        start = p.getLinkState(body, HAND)[0]
    for target in np.linspace(start, goal, int(math.dist(start, goal) / STEP_M) + 2):
        with lock:
            angles = p.calculateInverseKinematics(body, HAND, target, DOWN, maxNumIterations=50)
            p.setJointMotorControlArray(body, ARM, p.POSITION_CONTROL, angles[:7])
        yield


def move_fingers(gap_m: float) -> Iterator[None]:
    with lock:
        p.setJointMotorControlArray(body, FINGERS, p.POSITION_CONTROL, [gap_m / 2] * 2, forces=[20, 20])
    yield from [None] * 10


def run_physics() -> None:
    while True:
        with lock:
            p.stepSimulation()
        time.sleep(1 / 240)


start_again(0.5, 0)
threading.Thread(target=run_physics, daemon=True).start()
