"""What a real and a simulated SO-101 share: its joints, its shapes and its jaws. Nothing here imports LeRobot.

The joints are those of `so101_new_calib.urdf` in TheRobotStudio/SO-ARM100. Each link is a few boxes, measured round
the meshes of that model and rounded outward.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from thea_robot.arm.clearance import Margins
from thea_robot.arm.drive import Drive, Jaws, Tuning
from thea_robot.arm.model import Array, Model
from thea_robot.arm.urdf import Urdf, parse_urdf

TIP = "gripper_frame_link"
# From the moving jaw's pivot to its tip, and its angle when it is closed.
JAW_M = 0.077
CLOSED = math.radians(-10)
# The gears have play that the encoders do not see, and each zero is a degree or two off.
MARGINS = Margins(floor_m=0.008, box_m=0.025)
# About a fifth of the motor's torque. LeRobot sets its overload at a quarter.
SQUEEZE_M = JAW_M * math.radians(4.5)
ZERO_ERROR_DEG = 1.5

# A joint, its parent link and its child, its place in millimetres, and its roll, pitch and yaw in degrees.
JOINTS = [
    ("shoulder_pan", "base_link", "shoulder_link", (38.835, 0, 62.4), (180, 0, 180)),
    ("shoulder_lift", "shoulder_link", "upper_arm_link", (-30.399, -18.278, -54.2), (-90, -90, 0)),
    ("elbow_flex", "upper_arm_link", "lower_arm_link", (-112.57, -28, 0), (0, 0, 90)),
    ("wrist_flex", "lower_arm_link", "wrist_link", (-134.9, 5.2, 0), (0, 0, -90)),
    ("wrist_roll", "wrist_link", "gripper_link", (0, -61.1, 18.1), (90, 2.789, 180)),
    ("gripper", "gripper_link", "moving_jaw_link", (20.2, 18.8, -23.4), (90, 0, 0)),
    (TIP, "gripper_link", TIP, (-7.9, -0.218, -98.127), (0, 180, 0)),
]

# The least x, y and z of each box and then the greatest, in millimetres.
BOXES: dict[str, list[tuple[float, ...]]] = {
    "base_link": [(-22.5, -55.5, -2.5, 65, 55.5, 20), (-31, -26, 19.5, 53.5, 25.5, 70)],
    "shoulder_link": [
        (-12, -12, -10.5, 12.5, 12.5, 46.5),
        (-51, -26.5, -64.5, -11.5, 29, -4.5),
        (-48, -20, -5, -11.5, 20, 46.5),
    ],
    "upper_arm_link": [
        (-97.5, -12.5, -14, 12, 12.5, 54),
        (-125, -38.5, -2, -100, -15, 37.5),
        (-130.5, -15.5, -7, -97, 12.5, 43.5),
    ],
    "lower_arm_link": [
        (-85, -12.5, -12.5, 12, 12.5, 52.5),
        (-145.5, -7.5, -2, -121.5, 18, 37.5),
        (-122, -15, -8.5, -84.5, 22, 48.5),
    ],
    "wrist_link": [(-20.5, -66, -9.5, 16, -23.5, 53.5), (-12.5, -24, -9.5, 12.5, 12, 53.5)],
    "gripper_link": [
        (-14.5, -5, -104.5, -7.5, 4.5, -100),
        (-17, -6.5, -100, -7.5, 6, -94),
        (-20, -7.5, -94, -9.5, 7, -86),
        (-23.5, -8.5, -86, -9.5, 8, -76),
        (-28, -9, -76, -11.5, 9, -64),
        (-32, -10.5, -64, -13, 10, -52),
        (-35.5, -15.5, -52, -13, 15, -38.5),
        (-35.5, -28, -38.5, 30.5, 24.5, 1.5),
    ],
    "moving_jaw_link": [
        (-12.5, -82.5, 14.5, -5, -78, 23.5),
        (-12.5, -78, 13, -2, -72, 25),
        (-12.5, -72, 11.5, 2, -63, 26),
        (-10.5, -63, 11, 5, -52, 27),
        (-8.5, -52, 10, 6, -40, 28),
        (-8.5, -40, 7.5, 8, -24, 30.5),
        (-10.5, -24, -5.5, 10, 10, 43),
    ],
    TIP: [],
}


def so101() -> Urdf:
    """Its ranges are left to the arm's own calibration."""
    robot = ElementTree.Element("robot")
    add = ElementTree.SubElement
    for name, boxes in BOXES.items():
        link = add(robot, "link", name=name)
        for box in boxes:
            shape, spans = add(link, "collision"), list(zip(box[:3], box[3:], strict=True))
            add(shape, "origin", xyz=" ".join(str((low + high) / 2000) for low, high in spans))
            add(add(shape, "geometry"), "box", size=" ".join(str((high - low) / 1000) for low, high in spans))
    for name, parent, child, place, turn in JOINTS:
        joint = add(robot, "joint", name=name, type="fixed" if name == TIP else "revolute")
        add(joint, "parent", link=parent)
        add(joint, "child", link=child)
        xyz, rpy = (
            " ".join(str(each * unit) for each in given) for given, unit in ((place, 1e-3), (turn, math.pi / 180))
        )
        add(joint, "origin", xyz=xyz, rpy=rpy)
        add(joint, "axis", xyz="0 0 1")
        add(joint, "limit", lower=str(-math.pi), upper=str(math.pi))
    return parse_urdf(robot, Path())


def model_of(urdf: Urdf, ranges_deg: Mapping[str, tuple[float, float]], travel: float) -> Model:
    """`travel` is the angle through which the moving jaw swings, in radians."""
    ranges = {joint: np.radians(ends) for joint, ends in ranges_deg.items()}
    ranges["gripper"] = np.array([CLOSED, CLOSED + travel])
    for joint in urdf.spec.joints:
        # MuJoCo takes no range of no width, which `limits.joints` may leave.
        joint.range = ranges.get(joint.name, joint.range) + np.array([0, 1e-9])
    return Model(urdf, TIP)


class So101Drive(Drive, ABC):
    """A subclass reaches the motors. Its joints are in radians, and its opening is from 0 to 1."""

    def __init__(self, model: Model, travel: float, limits: Tuning) -> None:
        self._travel = travel
        tuning = replace(
            limits, lag_m=math.inf, squeeze_m=SQUEEZE_M, gives_way=True, zero_error_deg=ZERO_ERROR_DEG, margins=MARGINS
        )
        jaws = Jaws(
            lambda gap_m: self._write_opening(self.opening_of(gap_m)),
            lambda: self.gap_of(self._read_opening()),
            self.gap_of(1),
        )
        super().__init__(model, self._read, self._write, jaws, tuning)

    def gap_of(self, opening: float) -> float:
        """The jaw swings, so the gap is a chord."""
        return 2 * JAW_M * math.sin(min(opening * self._travel, math.pi) / 2)

    def opening_of(self, gap_m: float) -> float:
        return min(1.0, 2 * math.asin(min(1.0, gap_m / (2 * JAW_M))) / self._travel)

    def grasp_offset(self, gap_m: float) -> Array:
        """The tip lies on the fixed jaw."""
        return np.array([0, -gap_m / 2, 0])

    @abstractmethod
    def _read(self) -> dict[str, float]: ...

    @abstractmethod
    def _write(self, joints: dict[str, float]) -> None: ...

    @abstractmethod
    def _read_opening(self) -> float: ...

    @abstractmethod
    def _write_opening(self, opening: float) -> None: ...
