"""A 640 by 480 RGB camera on a stand, before the arm and to its right."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from thea_robot.arm.eyes.camera import Pixels
from thea_robot.arm.eyes.view import View
from thea_robot.arm.model import Array
from thea_robot.tabletop import looks
from thea_robot.tabletop.raster import Faces, Rasteriser

WIDTH, HEIGHT = 640, 480
FIELD_DEG = 48
POSITION = (0.45, -0.33, 0.42)
LOOKS_AT = (0.13, 0, 0.075)


class Webcam:
    def __init__(self) -> None:
        ahead = np.subtract(LOOKS_AT, POSITION)
        right = np.cross(ahead, [0, 0, 1])
        axes = np.transpose([each / np.linalg.norm(each) for each in (right, np.cross(ahead, right), ahead)])
        focal = np.full(2, HEIGHT / 2 / math.tan(math.radians(FIELD_DEG / 2)))
        self.view = View(WIDTH, HEIGHT, focal, (np.array([WIDTH, HEIGHT]) - 1) / 2, 0, axes, np.array(POSITION))
        self._bodies = looks.bodies()

    @property
    def calibration(self) -> dict[str, Array]:
        """In the form that `arm.camera` takes."""
        view, matrix, pose = self.view, np.diag([*self.view.focal, 1]), np.eye(4)
        matrix[:2, 2], pose[:3, :3], pose[:3, 3] = view.centre, view.rotation, view.position
        return {"matrix": matrix, "pose": pose}

    def picture(self, poses: Mapping[str, tuple[Array, Array]]) -> Pixels:
        return self._rasteriser.picture(Faces.joined([each.moved(*poses[name]) for name, each in self._bodies.items()]))

    @cached_property
    def _rasteriser(self) -> Rasteriser:
        """A process that has only come to halt the arm need not wait for this."""
        pixels = np.stack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT)), axis=-1)
        return Rasteriser(self.view, looks.table_at(self.view.at_height(pixels, 0)), looks.background())
