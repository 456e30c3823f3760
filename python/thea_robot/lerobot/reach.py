"""Where the gripper is, and which angles put it somewhere else."""

import math
import threading
from pathlib import Path
from typing import Any

import numpy as np
from lerobot.model.kinematics import RobotKinematics

from thea_robot.lerobot.arm import Arm
from thea_robot.lerobot.settings import ArmError, Joints

FRAME = "gripper_frame_link"
# One degree of pitch weighs as much as one millimetre.
METRES_PER_DEGREE = 0.001
CLOSE_ENOUGH_M = 0.001
ITERATIONS = 60
DAMPING = 1e-7
LONGEST_STEP_DEG = 15


class Reach:
    """LeRobot's own solver knows the URDF's limits but not the arm's, and cannot ask for a pitch alone."""

    def __init__(self, urdf: Path, arm: Arm) -> None:
        self._arm = arm
        self._lock = threading.Lock()
        try:
            self._kinematics = RobotKinematics(str(urdf), FRAME, arm.body)
            self.place_of(arm.present())
        except Exception as error:
            raise ArmError(
                f"{urdf} is not usable as the arm's URDF: {error}. It needs its meshes, the link {FRAME}, "
                f"and the joints {', '.join(arm.body)}."
            ) from error

    def place_of(self, joints: Joints) -> tuple[float, float, float, float]:
        """x, y and z in metres, and the pitch in degrees, with -90 for straight down."""
        with self._lock:
            pose = self._kinematics.forward_kinematics(np.array([joints[joint] for joint in self._arm.body]))
        x, y, z = map(float, pose[:3, 3])
        outward = (pose[0, 2] * x + pose[1, 2] * y) / (math.hypot(x, y) or 1)
        return x, y, z, math.degrees(math.atan2(pose[2, 2], outward))

    def angles_for(self, place: tuple[float, float, float], pitch_deg: float | None) -> Joints | None:
        """It keeps the roll of the wrist, and prefers angles near the present ones."""
        present = self._arm.present()
        free = [joint for joint in self._arm.body if joint != "wrist_roll"]
        least, most = np.array([self._arm.ranges[joint] for joint in free]).T
        wanted = np.array([*place, pitch_deg or 0])
        weights = np.array([1, 1, 1, 0 if pitch_deg is None else METRES_PER_DEGREE])

        def miss(angles: Any) -> Any:
            found = self.place_of(present | dict(zip(free, angles, strict=True)))
            return (wanted - found) * weights

        for seed in (np.array([present[joint] for joint in free]), (least + most) / 2):
            angles = np.clip(seed, least, most)
            for _ in range(ITERATIONS):
                error = miss(angles)
                if np.linalg.norm(error) < CLOSE_ENOUGH_M:
                    return dict(zip(free, map(float, angles), strict=True))
                slopes = np.array([(error - miss(angles + nudge)) / 0.1 for nudge in np.eye(len(free)) * 0.1]).T
                step = np.linalg.solve(slopes.T @ slopes + DAMPING * np.eye(len(free)), slopes.T @ error)
                angles = np.clip(angles + step * min(1, LONGEST_STEP_DEG / (np.abs(step).max() or 1)), least, most)
        return None
