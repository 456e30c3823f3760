"""Makes an arm of plain functions, and gives a robot its Tools."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from thea_robot.arm.arm import Arm
from thea_robot.arm.body import ArmBody
from thea_robot.arm.drill import Drill
from thea_robot.arm.drive import Drive, Jaws, ReadJoints, SendJoints, Tuning
from thea_robot.arm.model import Model
from thea_robot.arm.pose_drive import PoseDrive, ReadPose, SendPose
from thea_robot.arm.tools import add_tools
from thea_robot.arm.urdf import read_urdf
from thea_robot.tool import require_plain

if TYPE_CHECKING:
    from thea_robot.robot import Robot


def drive_of(
    urdf: str | PathLike[str] | None,
    tip: str | None,
    joints: ReadJoints | None,
    send: SendJoints | None,
    pose: ReadPose | None,
    send_pose: SendPose | None,
    grip: Callable[[float], object] | None,
    gap: Callable[[], float] | None,
    max_gap_m: float | None,
) -> Drive:
    given = {"joints": joints, "send": send, "pose": pose, "send_pose": send_pose, "grip": grip, "gap": gap}
    for name, function in given.items():
        if function is not None and not callable(function):
            raise TypeError(f"{name} must be the function itself, and not what it returns. Leave off the ().")
        if function is not None:
            require_plain(function)
    jaws = Jaws(grip, gap, max_gap_m) if grip and gap and max_gap_m is not None else None
    if not jaws and (grip or gap or max_gap_m is not None):
        raise TypeError("A gripper needs all of grip, gap and max_gap_m.")
    if urdf and tip and joints and send and not (pose or send_pose):
        return Drive(Model(read_urdf(Path(urdf)), tip), joints, send, jaws, Tuning())
    if pose and send_pose and not (urdf or tip or joints or send):
        return PoseDrive(pose, send_pose, jaws, Tuning())
    raise TypeError("An arm needs either urdf, tip, joints and send, or pose and send_pose.")


def attach(robot: "Robot", arm: Arm) -> Arm:
    robot.set_body(ArmBody(robot, arm))
    add_tools(robot, arm)
    robot.motion(hz=arm.hz, by_hand=True)(Drill(arm).drill_workspace)
    return arm
