"""The Panda, attached as a user would attach it."""

import tempfile
from contextlib import contextmanager

from panda import URDF, Panda
from stepped import Stepped
from thea_robot import Robot


def attach(panda, folder, cameras=None, **more):
    robot = Robot("panda")
    given = {"urdf": URDF, "tip": "panda_grasptarget", "joints": panda.joints, "send": panda.send}
    arm = robot.arm(**given, grip=panda.grip, gap=panda.gap, max_gap_m=panda.max_gap_m, folder=folder)
    for name, frame in (cameras or {}).items():
        arm.camera(name, frame, **more)
    return Stepped(robot, arm, panda)


@contextmanager
def panda_in(workspace):
    panda = Panda(workspace)
    with tempfile.TemporaryDirectory() as folder:
        rig = attach(panda, folder)
        rig.workspace = workspace
        yield rig
    panda.close()
