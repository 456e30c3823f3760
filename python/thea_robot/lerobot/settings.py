"""The `robot.lerobot` section, which Thea has checked and given its defaults and absolute paths."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from thea_robot.lerobot.policies.settings import PolicySettings

Joints = dict[str, float]


class Range(BaseModel):
    min: float = float("-inf")
    max: float = float("inf")


class Limits(BaseModel):
    joints: dict[str, Range]
    speed_deg_per_sec: float
    lag_deg: float
    tolerance_deg: float
    tolerance_m: float


class DatasetSettings(BaseModel):
    repo_id: str
    root: Path | None = None


class Settings(BaseModel):
    type: str
    port: str
    id: str
    calibration_dir: Path | None = None
    fps: int
    cameras: dict[str, dict[str, Any]]
    limits: Limits
    poses: dict[str, Joints]
    urdf: Path | None = None
    policies: dict[str, PolicySettings]
    dataset: DatasetSettings | None = None
    extend: Path | None = None
    only_halt: bool = False
    wrist_cameras: list[str] = []
