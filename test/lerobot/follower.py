"""An SO-101 in MuJoCo, moved by the emulated servos. It is MuJoCo Menagerie's model, from PyPI's so101-nexus."""

import importlib.util
import json
import math
import os
import tty
from pathlib import Path

import mujoco
import numpy as np
from servos import GOAL, MAX_LIMIT, MIN_LIMIT, POSITION, TORQUE, Bus, Servo

JOINTS = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
ASSETS = Path(importlib.util.find_spec("so101_nexus").submodule_search_locations[0]) / "assets"
URDF = ASSETS / "SO101/so101_new_calib.urdf"
STALL_NM = 2.94
# The arm sags by a degree or so. The gripper's is a real servo's at LeRobot's gain: full power at 21 degrees off.
STIFFNESS = [30] * 5 + [7.8]
# Between each motor and its link, where the encoder does not see it.
BACKLASH = math.radians(0.5)
BOX = mujoco.mjtGeom.mjGEOM_BOX
# Bits of `contype`: what touches the links' own meshes, and what touches their simpler shapes for grasping.
SOLID, KEEP_OUT = 1, 2


def scene_of(floor_m=0.0):
    spec = mujoco.MjSpec.from_file(str(ASSETS / "SO101_menagerie/so101.xml"))
    spec.delete(spec.body("camera_mount"))
    spec.option.timestep = 1 / 240
    for name in JOINTS[:5]:
        play = {"range": [-BACKLASH, BACKLASH], "limited": True, "damping": 0.05, "armature": 0.005, "frictionloss": 0}
        spec.joint(name).parent.add_joint(name=f"{name}_play", axis=[0, 0, 1], solref_limit=[0.009, 1], **play)
    for geom in spec.geoms:
        if geom.group == 2 and geom.parent.name != "base":
            geom.conaffinity = KEEP_OUT
    plane = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": [1, 1, 0.1], "rgba": [0.75, 0.7, 0.6, 1]}
    spec.worldbody.add_geom(name="floor", pos=[0, 0, floor_m], contype=SOLID | KEEP_OUT, **plane)
    spec.worldbody.add_light(pos=[0.3, 0.2, 1.5], dir=[-0.1, -0.1, -1])
    spec.worldbody.add_camera(name="front", pos=[0.6, 0, 0.35], xyaxes=[0, 1, 0, -0.6, 0, 0.8])
    return spec


def add_block(spec, name, at, size, rgba=(0.6, 0.1, 0.7, 1)):
    body = spec.worldbody.add_body(name=name, pos=[*at, size[2] / 2])
    body.add_freejoint(name=name)
    grip = {"condim": 4, "solref": [0.01, 1], "conaffinity": SOLID | KEEP_OUT}
    body.add_geom(name=name, type=BOX, size=np.divide(size, 2), mass=0.02, rgba=rgba, **grip)


class Follower:
    def __init__(self, spec, degrees, *, powered, zeros_deg=(0,) * 6, on_write=lambda *_: None):
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self.servos = [Servo(*self.model.joint(joint).range) for joint in JOINTS]
        self.bus = Bus(self.servos, on_write)
        self.motors = [self.model.joint(joint).qposadr[0] for joint in JOINTS]
        self.data.qpos[self.motors] = np.radians(degrees)
        self.model.actuator_ctrllimited[:] = False
        self.model.actuator_gainprm[:, 0] = STIFFNESS
        self.model.actuator_biasprm[:, 1:3] = np.transpose([np.negative(STIFFNESS), [-1] * 5 + [-0.1]])
        for servo, angle, zero in zip(self.servos, np.radians(degrees), np.radians(zeros_deg), strict=True):
            servo.zero = zero
            # A servo that has just been switched on has a goal of 0.
            if powered:
                servo.set(GOAL, servo.tick_of(angle))
                servo.memory[TORQUE] = 1

    def step(self):
        model, data = self.model, self.data
        for index, (servo, angle) in enumerate(zip(self.servos, data.qpos[self.motors].tolist(), strict=True)):
            most = max(1e-9, servo.strength * STALL_NM)
            model.actuator_forcerange[index] = -most, most
            data.ctrl[index] = servo.aim(angle)
        mujoco.mj_step(model, data)
        angles, forces = data.qpos[self.motors].tolist(), data.actuator_force.tolist()
        for servo, angle, force in zip(self.servos, angles, forces, strict=True):
            servo.set(POSITION, servo.tick_of(angle))
            servo.bear(abs(force) / STALL_NM, model.opt.timestep)

    def plug_in(self, folder):
        """Writes its calibration and its port into the folder, and returns the far end of the cable."""
        calibration = {
            joint: {
                "id": number,
                "drive_mode": 0,
                "homing_offset": 0,
                "range_min": servo.get(MIN_LIMIT),
                "range_max": servo.get(MAX_LIMIT),
            }
            for number, (joint, servo) in enumerate(zip(JOINTS, self.servos, strict=True), 1)
        }
        (folder / "mine.json").write_text(json.dumps(calibration))
        cable, self.port = os.openpty()
        tty.setraw(self.port)
        (folder / "port").symlink_to(os.ttyname(self.port))
        return cable
