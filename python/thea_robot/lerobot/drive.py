"""The SO-101's servos, as the kit's arm drives them."""

import math
from typing import TYPE_CHECKING

import numpy as np

from thea_robot.arm.drive import Tuning
from thea_robot.arm.model import Array, Model
from thea_robot.arm.poses import Pose
from thea_robot.arm.urdf import read_urdf
from thea_robot.lerobot.errors import ArmError
from thea_robot.lerobot.servos import GRIPPER, OVERLOAD, Servos
from thea_robot.lerobot.settings import Joints, Settings
from thea_robot.lerobot.so101 import So101Drive, model_of, so101

if TYPE_CHECKING:
    from thea_robot.lerobot.recorder import Recorder

# A joint that lies against its stop reads a little past the end of its range.
PAST_END_DEG = 3


class ServoDrive(So101Drive):
    def __init__(self, servos: Servos, settings: Settings) -> None:
        self._servos, limits = servos, settings.limits
        self.fingerprint = servos.fingerprint
        self._present: Joints = {}
        self.recorder: Recorder | None = None
        travel = math.radians(2 * servos.half_spans[GRIPPER])
        tuning = Tuning(
            hz=settings.fps,
            speed_deg_per_sec=limits.speed_deg_per_sec,
            lag_deg=limits.lag_deg,
            tolerance_deg=limits.tolerance_deg,
            tolerance_m=limits.tolerance_m,
            percent_open=servos.ranges[GRIPPER],
        )
        super().__init__(self._model_of(settings, travel), travel, tuning)

    def pose_of(self, name: str, given: Joints) -> Pose:
        inside = {}
        for joint, value in given.items():
            least, most = self._servos.ranges[joint]
            if not least - PAST_END_DEG <= value <= most + PAST_END_DEG:
                where = f"robot.lerobot.poses.{name}"
                raise ArmError(f"{where}: {joint} at {value:.1f} is outside its range, {least:g} to {most:g}.")
            inside[joint] = min(max(value, least), most)
        gap_m = self.gap_of(inside.pop(GRIPPER) / 100) if GRIPPER in inside else None
        return Pose({joint: math.radians(degrees) for joint, degrees in inside.items()}, gap_m)

    def positions(self) -> dict[str, float]:
        return self._servos.radians()

    def standing(self) -> tuple[Array | None, float | None]:
        goal = self._servos.standing()
        return np.radians([goal[joint] for joint in self.model.names]), self.gap_of(goal[GRIPPER] / 100)

    def trouble(self, *, starting: bool = False) -> list[str]:
        return [*self._servos.alarms(ignored=OVERLOAD if starting else 0), *self._servos.astray()]

    def limp(self) -> list[str]:
        return self._servos.limp()

    def begin(self, segment: int) -> None:
        if self.recorder and segment == 1:
            self.recorder.begin()
        self._servos.wake()

    def stepped(self) -> None:
        if self.recorder:
            self.recorder.add(self._present, self._servos.goal)

    def arrived(self) -> None:
        self._servos.finish()

    def _read(self) -> dict[str, float]:
        """The gap is always read after the joints, and comes in the same packet."""
        self._present = self._servos.present()
        return {joint: math.radians(self._present[joint]) for joint in self._servos.body}

    def _write(self, joints: dict[str, float]) -> None:
        self._servos.check()
        self._servos.sag_deg = dict(zip(self.model.names, np.degrees(self.trim).tolist(), strict=True))
        self._servos.write({joint: math.degrees(angle) for joint, angle in joints.items()})

    def _read_opening(self) -> float:
        return self._present[GRIPPER] / 100

    def _write_opening(self, opening: float) -> None:
        self._servos.write({GRIPPER: 100 * opening})

    def _model_of(self, settings: Settings, travel: float) -> Model:
        body = self._servos.body
        try:
            urdf = read_urdf(settings.urdf) if settings.urdf else so101()
            model = model_of(urdf, {joint: self._servos.ranges[joint] for joint in body}, travel)
            if model.names != body:
                raise ValueError(f"it has the joints {', '.join(model.names)}, and not {', '.join(body)}")
        except ValueError as error:
            advice = "Leave robot.lerobot.urdf out, to use the SO-101's own shape."
            raise ArmError(
                f"{settings.urdf} is not usable as the arm's URDF: {str(error).rstrip('.')}. {advice}"
            ) from error
        return model
