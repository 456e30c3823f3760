"""The Panda in real time, served by the kit: served.py RECORD [pose|deaf]. It writes its own record."""

import json
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pybullet as p
from panda import ARM, TIP, URDF, Panda
from thea_robot import Robot

record, mode = Path(sys.argv[1]), (*sys.argv[2:], "")[0]
MUG = {"keep_out": {"mug": {"box": [[0.42, -0.4, 0], [0.58, -0.2, 0.2]]}}}
panda, lock = Panda(MUG), threading.Lock()


def locked(function):
    def call(*arguments):
        with lock:
            return function(*arguments)

    return call


def send_pose(position, quaternion):
    panda.sent.append(position)
    panda.drive(
        panda.p.calculateInverseKinematics(panda.arm, TIP, position, quaternion, maxNumIterations=100)[: len(ARM)]
    )


def run_physics():
    start = time.monotonic()
    with record.open("a", buffering=1) as file:
        while True:
            locked(panda.run)(5 / 240)
            state = {"tip": panda.track[-1][1].tolist(), "touched": len(panda.touched), "sent": len(panda.sent)}
            print(json.dumps(state), file=file)
            time.sleep(max(0, start + panda.time - time.monotonic()))


robot = Robot("panda")
by_joints = {"urdf": URDF, "tip": "panda_grasptarget", "joints": locked(panda.joints), "send": locked(panda.send)}
by_pose = {"pose": locked(panda.pose), "send_pose": locked(send_pose)}
jaws = {"grip": locked(panda.grip), "gap": locked(panda.gap), "max_gap_m": 0.08}
if mode == "deaf":
    by_joints["send"] = lambda _: None
arm = robot.arm(**(by_pose if mode == "pose" else by_joints), **jaws, folder=record.parent / "arm")
arm.camera("front", lambda: (np.full((48, 64, 3), 128, np.uint8), np.ones((48, 64))))
robot.halt(locked(panda.stop))
robot.observe(lambda: "The lamp is on.")


@robot.motion
def plough():
    """Swings the base through the mug, by the arm's own `send`, as fast as it can be called."""
    yield from arm.move_to(0.5, 0, 0.1)
    while not arm.send({"panda_joint1": -1.2}):
        yield


@robot.motion(hz=30)
def stray():
    """Goes to the controller by itself, into the air where the test has put a box."""
    position, _ = locked(panda.pose)()
    for step in range(150):
        locked(send_pose)(
            [position[0], position[1] + step * 0.003, position[2]], p.getQuaternionFromEuler([np.pi, 0, 0])
        )
        yield


threading.Thread(target=run_physics, daemon=True).start()
robot.serve()
