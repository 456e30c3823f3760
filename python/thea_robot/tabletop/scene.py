"""What stands on the table at the start, as a MuJoCo model. Metres, in the frame of the arm's base."""

import math
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from thea_robot.lerobot.so101 import CLOSED, so101

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Block:
    colour: Colour
    side_m: float
    at: tuple[float, float]
    yaw_deg: float


BLOCKS = {
    "red_block": Block((215, 45, 40), 0.03, (0.21, -0.05), 10),
    "green_block": Block((50, 165, 75), 0.032, (0.24, 0.025), -15),
    "blue_block": Block((45, 105, 215), 0.034, (0.16, -0.125), -15),
}
BOWL = "bowl"
BOWL_AT = (0.19, 0.135)
BOWL_FOOT_M, BOWL_RIM_M, BOWL_HEIGHT_M, BOWL_WALL_M = 0.046, 0.062, 0.04, 0.004
BOWL_STAVES = 16

# Those of a calibrated SO-101.
RANGES_DEG = {
    "shoulder_pan": (-110, 110),
    "shoulder_lift": (-100, 100),
    "elbow_flex": (-96, 96),
    "wrist_flex": (-95, 95),
    "wrist_roll": (-160, 160),
}
JAW_TRAVEL = math.radians(110)
MOTORS = [*RANGES_DEG, "gripper"]
FIRST_POSE = [*np.radians([0, -65, 35, 60, 0]), CLOSED]
STALL_NM = 2.94
# In newton metres a radian. The gripper's is a real servo's at LeRobot's gain, so it squeezes as hard as that does.
STIFFNESS = [40] * 5 + [7.8]
DAMPING = [1.5] * 5 + [0.3]
BOX, CYLINDER = mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_CYLINDER


def build() -> Any:
    spec = so101().spec
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE
    spec.option.timestep = 0.002
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # With MuJoCo's usual soft friction, a block creeps out of the jaws.
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 20
    _power(spec)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[1, 1, 0.1])
    for name, block in BLOCKS.items():
        body = _add_free(spec, name, [*block.at, block.side_m / 2], math.radians(block.yaw_deg))
        body.add_geom(type=BOX, size=[block.side_m / 2] * 3, mass=0.025, condim=4)
    _add_bowl(spec)
    for geom in spec.geoms:
        geom.solref, geom.solimp = [0.005, 1], [0.97, 0.995, 0.001, 0.5, 2]
    return spec.compile()


def _power(spec: Any) -> None:
    for body in spec.bodies[1:]:
        body.gravcomp = 1
    for geom in spec.geoms:
        # The boxes of neighbouring links overlap, so the arm meets everything but itself.
        geom.contype, geom.conaffinity, geom.density = 1, 0, 500
    for name, stiffness, damping in zip(MOTORS, STIFFNESS, DAMPING, strict=True):
        joint = spec.joint(name)
        joint.armature = 0.028
        joint.range = np.radians(RANGES_DEG[name]) if name in RANGES_DEG else [CLOSED, CLOSED + JAW_TRAVEL]
        motor = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT, forcerange=[-STALL_NM, STALL_NM])
        motor.biastype = mujoco.mjtBias.mjBIAS_AFFINE
        motor.gainprm[0], motor.biasprm[1:3] = stiffness, [-stiffness, -damping]


def _add_free(spec: Any, name: str, place: list[float], yaw: float = 0) -> Any:
    body = spec.worldbody.add_body(name=name, pos=place, quat=[math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)])
    body.add_freejoint(name=name)
    return body


def _add_bowl(spec: Any) -> None:
    """MuJoCo's shapes are all convex, so the wall is a ring of staves."""
    body, half_m = _add_free(spec, BOWL, [*BOWL_AT, 0]), BOWL_WALL_M / 2
    body.add_geom(type=CYLINDER, size=[BOWL_FOOT_M, half_m, 0], pos=[0, 0, half_m], mass=0.12)
    lean, out_m = math.atan2(BOWL_RIM_M - BOWL_FOOT_M, BOWL_HEIGHT_M), (BOWL_RIM_M + BOWL_FOOT_M) / 2 - half_m
    size = [half_m, math.pi * BOWL_RIM_M / BOWL_STAVES, (BOWL_HEIGHT_M / 2 - half_m) / math.cos(lean)]
    for angle in np.linspace(0, math.tau, BOWL_STAVES, endpoint=False):
        turn = np.zeros(4)
        mujoco.mju_euler2Quat(turn, [angle, lean, 0], "zyx")
        place = [out_m * math.cos(angle), out_m * math.sin(angle), BOWL_HEIGHT_M / 2 + half_m / 2]
        body.add_geom(type=BOX, size=size, pos=place, quat=turn, mass=0.002)
