"""The calibrations that are kept with the arm, and what they found of the arm itself."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter

from thea_robot.arm.eyes.camera import Calibration

if TYPE_CHECKING:
    from thea_robot.arm.arm import Arm

TableBy = Literal["touch", "depth", "features", "assumed"]


class Check(BaseModel):
    """How the gripper looked at one pose: a part of the picture, as a grey JPEG in base64, and where that was."""

    q: list[float]
    gap_m: float
    left: int
    top: int
    picture: str


class Measured(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    calibration: Calibration
    error_mm: float
    # A camera that may have been bumped is checked at these.
    checks: list[Check]
    # A small grey JPEG of what it saw, in base64, and the joints at that time.
    background: str
    background_q: list[float]


class Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    # What the controller's own calibration was. After another, its zeros are elsewhere.
    controller: str = ""
    # By joint: what is added to a reading.
    zeros: dict[str, float] = {}
    table_m: float = 0
    table_by: TableBy = "assumed"
    cameras: dict[str, Measured] = {}


class Kept:
    def __init__(self, arm: "Arm") -> None:
        self._arm = arm
        self.file = arm.folder.path / "calibration.json"
        record = arm.folder.read_or_set_aside("calibration", TypeAdapter(Record)) or Record()
        self.record = record if record.controller == arm.drive.fingerprint else Record()
        self.apply(self.record)

    @property
    def cameras(self) -> dict[str, Measured]:
        return self.record.cameras

    def apply(self, record: Record) -> None:
        """The workspace gains from it too."""
        arm = self._arm
        arm.model.zeros = np.array([record.zeros.get(name, 0.0) for name in arm.model.names])
        arm.guard.table = None if record.table_by == "assumed" else (record.table_m, record.table_by == "touch")

    def save(self, record: Record) -> None:
        record = record.model_copy(update={"controller": self._arm.drive.fingerprint})
        self._arm.folder.write("calibration", record.model_dump(mode="json"))
        self.record = record
        self.apply(record)
