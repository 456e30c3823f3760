"""The simulated motors, as the kit's arm drives them. It learns nothing of the world but their angles and goals."""

import numpy as np

from thea_robot.arm.drive import Tuning
from thea_robot.arm.model import Array
from thea_robot.lerobot.so101 import CLOSED, So101Drive, model_of, so101
from thea_robot.tabletop.scene import JAW_TRAVEL, RANGES_DEG
from thea_robot.tabletop.world import World

# The defaults of `robot.lerobot`.
LIMITS = Tuning(hz=30, speed_deg_per_sec=45, lag_deg=20, tolerance_deg=5, tolerance_m=0.015)


class SimulatedDrive(So101Drive):
    def __init__(self, world: World) -> None:
        self._world = world
        super().__init__(model_of(so101(), RANGES_DEG, JAW_TRAVEL), JAW_TRAVEL, LIMITS)

    def positions(self) -> dict[str, float]:
        return {f"{joint}_rad": angle for joint, angle in self._world.joints().items()}

    def standing(self) -> tuple[Array | None, float | None]:
        goals = self._world.goals()
        return np.array([goals[joint] for joint in self.model.names]), self.gap_of(_opening_at(goals["gripper"]))

    def _read(self) -> dict[str, float]:
        return self._world.joints()

    def _write(self, joints: dict[str, float]) -> None:
        self._world.command(joints)

    def _read_opening(self) -> float:
        return _opening_at(self._world.joints()["gripper"])

    def _write_opening(self, opening: float) -> None:
        self._world.command({"gripper": CLOSED + opening * JAW_TRAVEL})


def _opening_at(angle: float) -> float:
    return min(max((angle - CLOSED) / JAW_TRAVEL, 0), 1)
