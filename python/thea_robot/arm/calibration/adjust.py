"""The least-squares fit of a camera, the joints' zeros and the table's height."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from scipy.optimize import least_squares

from thea_robot.arm.eyes.camera import Calibration
from thea_robot.arm.eyes.view import View
from thea_robot.arm.model import Array, Model

# How far each kind of measurement is trusted.
SIGHTING_M = 0.0015
DEPTH_M = 0.002
TOUCH_M = 0.001
USUAL_FOCAL = 0.9


@dataclass(frozen=True)
class Estimate:
    size: tuple[int, int]
    on_wrist: bool
    turn: Array
    position: Array
    focal: float
    zeros: Array
    table_m: float
    k1: float = 0.0

    def calibration(self) -> Calibration:
        width, height = self.size
        return Calibration.model_validate(
            {
                "size": self.size,
                "focal": [self.focal] * 2,
                "centre": [(width - 1) / 2, (height - 1) / 2],
                "k1": self.k1,
                "rotation": cv2.Rodrigues(self.turn)[0].tolist(),
                "position": self.position.tolist(),
                "on_wrist": self.on_wrist,
            }
        )

    def joints(self, model: Model, q: Array) -> Array:
        """Which readings put the model, with the zeros that it has now, where these zeros put it."""
        return q + self.zeros - model.zeros

    def point(self, model: Model, q: Array, in_tip: Array) -> Array:
        position, frame = model.pose(self.joints(model, q))
        return np.asarray(position + frame @ in_tip)

    def view(self, model: Model, q: Array | None = None) -> View:
        rotation, position = np.asarray(cv2.Rodrigues(self.turn)[0], float), self.position
        if self.on_wrist and q is not None:
            tip, frame = model.pose(self.joints(model, q))
            link = frame @ model.axes.T
            rotation, position = link @ rotation, tip + link @ position
        return View(*self.size, np.array([self.focal] * 2), (np.array(self.size) - 1) / 2, self.k1, rotation, position)


@dataclass(frozen=True)
class Sighting:
    """A point of the gripper, in the tip's frame, and where a fixed camera saw it."""

    q: Array
    in_tip: Array
    pixel: Array
    depth_m: float | None = None
    score: float = 1.0


@dataclass
class Evidence:
    """All that is known beside what the camera saw of the arm."""

    zeros: Array
    # How far a zero may be off. The first joint's cannot be told from a turn of the camera.
    zero_error: float
    table_m: float
    table_error_m: float
    # The joints, and the point of the gripper that touched.
    touches: list[tuple[Array, Array]] = field(default_factory=list)
    # Rows of u, v and depth.
    table_pixels: Array = field(default_factory=lambda: np.zeros((0, 3)))


def adjust(model: Model, start: Estimate, evidence: Evidence, misfit: Callable[[Estimate], Array]) -> Estimate:
    def estimate_of(values: Array) -> Estimate:
        zeros = evidence.zeros + evidence.zero_error * np.append(0, values[9:]) * model.turns
        focal = math.exp(float(np.clip(values[6], 4, 9)))
        return replace(
            start, turn=values[:3], position=values[3:6], focal=focal, k1=values[7], table_m=values[8], zeros=zeros
        )

    def residuals(values: Array) -> Array:
        estimate = estimate_of(values)
        heights = [estimate.point(model, q, in_tip)[2] - estimate.table_m for q, in_tip in evidence.touches]
        seen = evidence.table_pixels
        levels = np.zeros(0)
        if len(seen):
            view = estimate.view(model)
            levels = view.position[2] + view.rays(seen[:, :2])[:, 2] * seen[:, 2] - estimate.table_m
        expected = [
            (values[6] - math.log(USUAL_FOCAL * start.size[0])) / 0.5,
            values[7] / 0.06,
            (values[8] - evidence.table_m) / evidence.table_error_m,
        ]
        return np.concatenate([misfit(estimate), np.divide(heights, TOUCH_M), levels / DEPTH_M, expected, values[9:]])

    zeros = ((start.zeros - evidence.zeros) / evidence.zero_error)[1:]
    values = np.array([*start.turn, *start.position, math.log(start.focal), start.k1, start.table_m, *zeros])
    found = least_squares(residuals, values, loss="soft_l1", f_scale=2, x_scale="jac", max_nfev=30, ftol=1e-4)
    return estimate_of(found.x)


def adjust_to(model: Model, start: Estimate, evidence: Evidence, sightings: Sequence[Sighting]) -> Estimate:
    pixels = np.array([each.pixel for each in sightings])
    depths = np.array([np.nan if each.depth_m is None else each.depth_m for each in sightings])

    def misfit(estimate: Estimate) -> Array:
        points = np.array([estimate.point(model, each.q, each.in_tip) for each in sightings])
        projected, away = estimate.view(model).project(points)
        # In metres, since play in the joints counts for more than a pixel does.
        sideways = (projected - pixels) * np.maximum(away, 0.05)[:, None] / estimate.focal
        return np.concatenate([sideways.ravel() / SIGHTING_M, (away - depths)[np.isfinite(depths)] / DEPTH_M])

    return adjust(model, start, evidence, misfit)


def errors_left_out(model: Model, fitted: Estimate, evidence: Evidence, sightings: Sequence[Sighting]) -> Array:
    """For each sighting: how far from the gripper its pixel is placed, by a fit without its fifth of them."""
    errors = []
    for fold in range(5):
        estimate = adjust_to(model, fitted, evidence, [each for at, each in enumerate(sightings) if at % 5 != fold])
        for each in sightings[fold::5]:
            point = estimate.point(model, each.q, each.in_tip)
            errors.append(np.linalg.norm(estimate.view(model).at_height(each.pixel, point[2]) - point))
    return np.array(errors)
