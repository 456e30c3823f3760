"""A camera of the arm, its calibration, and its frames."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel, ConfigDict

from thea_robot.arm.clearance import Hand
from thea_robot.arm.eyes.view import View
from thea_robot.arm.model import Array, Model
from thea_robot.lane import Lane
from thea_robot.pictures import image_of

Pixels = NDArray[Any]
Row = tuple[float, float, float]

FURTHEST_M = 20
READ_SEC = 5


class Calibration(BaseModel):
    """`rotation` and `position` are the camera's in the base's frame or, on the wrist, in that of the tip's link."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True)

    # None for one that was given, which is taken to fit.
    size: tuple[int, int] | None
    focal: tuple[float, float]
    centre: tuple[float, float]
    k1: float = 0
    rotation: tuple[Row, Row, Row]
    position: Row
    on_wrist: bool

    @staticmethod
    def given(known: Mapping[str, Any], *, on_wrist: bool) -> "Calibration":
        matrix, pose = (np.asarray(known.get(key, []), float) for key in ("matrix", "pose"))
        if (
            matrix.shape != (3, 3)
            or pose.shape != (4, 4)
            or not np.allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=1e-3)
        ):
            raise ValueError('A calibration is {"matrix": 3x3 intrinsics, "pose": 4x4 rigid transform of the camera}.')
        lens = {"focal": matrix.diagonal()[:2].tolist(), "centre": matrix[:2, 2].tolist()}
        place = {"rotation": pose[:3, :3].tolist(), "position": pose[:3, 3].tolist()}
        return Calibration.model_validate({"size": None, "on_wrist": on_wrist, **lens, **place})

    def view(self, model: Model, q: Array, width: int, height: int) -> View:
        rotation, position = np.array(self.rotation), np.array(self.position)
        if self.on_wrist:
            tip, frame = model.pose(q)
            link = frame @ model.axes.T
            rotation, position = link @ rotation, tip + link @ position
        return View(width, height, np.array(self.focal), np.array(self.centre), self.k1, rotation, position)


@dataclass(frozen=True)
class Frame:
    camera: str
    rgb: Pixels
    # In metres along the camera's axis, and NaN where there is none.
    depth: Array | None
    q: Array
    hand: Hand
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:8])

    @property
    def size(self) -> tuple[int, int]:
        return self.rgb.shape[1], self.rgb.shape[0]


@dataclass(frozen=True)
class Camera:
    name: str
    read: Callable[[], Any]
    on_wrist: bool = False
    known: Calibration | None = None
    # It is always read on one thread, as a renderer needs, and one that hangs holds nothing else up.
    lane: Lane = field(default_factory=lambda: Lane("camera"))

    def take(self, q: Array, hand: Hand) -> Frame:
        given = self.lane.submit(self.read).result(READ_SEC)
        picture, depth = given if isinstance(given, tuple) else (given, None)
        if picture is None:
            raise ValueError("it returned None")
        image = picture if isinstance(picture, Image.Image) else image_of(self.name, picture)
        rgb = np.array(image.convert("RGB"))
        if depth is not None:
            depth = np.array(depth, np.float32).squeeze()
            depth[~(np.isfinite(depth) & (depth > 0))] = np.nan
            if depth.shape != rgb.shape[:2] or (depth > FURTHEST_M).mean() > 0.9:
                raise ValueError("its depth must be in metres, and aligned with its picture")
        return Frame(self.name, rgb, depth, q, hand)
