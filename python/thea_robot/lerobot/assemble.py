"""The kit's arm on LeRobot's servos, with its cameras, policies and dataset."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from thea_robot import Robot
from thea_robot.arm import Arm
from thea_robot.arm.attach import attach
from thea_robot.lerobot.drive import ServoDrive
from thea_robot.lerobot.extend import extend
from thea_robot.lerobot.policies import open_policy
from thea_robot.lerobot.servos import Servos
from thea_robot.lerobot.settings import Settings
from thea_robot.lerobot.tools import add_policy, add_release


def assemble(robot: Robot, follower: Any, servos: Servos, settings: Settings, closing: ExitStack) -> Arm:
    drive = ServoDrive(servos, settings)
    poses = {name: drive.pose_of(name, given) for name, given in settings.poses.items()}
    # Beside the calibration, which is what names this one arm.
    arm = attach(robot, Arm(drive, follower.calibration_fpath.with_suffix(".thea"), poses))
    add_release(robot, servos)
    for name, camera in follower.cameras.items():
        # LeRobot does not align a RealSense's depth with its picture, so that is not used.
        arm.camera(name, camera.read_latest, on_wrist=name in settings.wrist_cameras)
    if settings.dataset:
        # It takes seconds to import.
        from thea_robot.lerobot.recorder import Recorder

        drive.recorder = Recorder(settings.dataset, follower, settings.fps)
        robot.on_verdict(drive.recorder.save)
        closing.callback(drive.recorder.close)
    for name, each in settings.policies.items():
        policy = open_policy(name, each, servos.ranges, servos.half_spans, follower.cameras, follower.name)
        add_policy(robot, arm, servos, name, each, policy)
    if settings.extend:
        extend(settings.extend, robot, arm)

    @closing.callback
    def rest() -> None:
        pose = settings.poses.get("rest", {})
        # A pose that leaves a joint out says too little to let go of the arm.
        if not servos.has_moved or not pose.keys() >= {*servos.body}:
            return
        # A pose that lies on the table is reached just above it.
        above = np.degrees(arm.off_the_floor(np.radians([pose[joint] for joint in servos.body])))
        if servos.is_in(pose) or servos.is_in(dict(zip(servos.body, above, strict=True))):
            servos.release()

    return arm
