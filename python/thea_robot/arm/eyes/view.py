"""A pinhole camera in the arm's frame, with OpenCV's axes: x to the right, y down, z ahead."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from thea_robot.arm.model import Array

NEAREST_M = 0.01


@dataclass(frozen=True)
class View:
    width: int
    height: int
    focal: Array
    centre: Array
    # The first coefficient of radial distortion.
    k1: float
    rotation: Array
    position: Array

    def project(self, points: Array) -> tuple[Array, Array]:
        """Pixels, and depths along the camera's axis."""
        own = (points - self.position) @ self.rotation
        flat = own[..., :2] / np.maximum(own[..., 2:], NEAREST_M)
        # Far outside the picture, the polynomial would fold a point back into it.
        squared = np.minimum((flat * flat).sum(axis=-1, keepdims=True), 1.5)
        return flat * (1 + self.k1 * squared) * self.focal + self.centre, own[..., 2]

    def rays(self, pixels: ArrayLike) -> Array:
        """Each is as long as one metre of depth."""
        bent = (np.asarray(pixels, float) - self.centre) / self.focal
        flat = bent
        for _ in range(5 if self.k1 else 0):
            flat = bent / (1 + self.k1 * np.minimum((flat * flat).sum(axis=-1, keepdims=True), 1.5))
        return np.asarray(np.concatenate([flat, np.ones_like(flat[..., :1])], axis=-1) @ self.rotation.T)

    def at_height(self, pixels: ArrayLike, height_m: float | Array) -> Array:
        """Where each ray comes down to that height. One that never does ends far away."""
        rays = self.rays(pixels)
        along = (height_m - self.position[2]) / np.minimum(rays[..., 2], -1e-3)
        return np.asarray(self.position + rays * np.asarray(along)[..., None])

    def shows(self, points: Array, border: float = 0) -> Array:
        pixels, depths = self.project(points)
        inside = (pixels >= border) & (pixels <= [self.width - 1 - border, self.height - 1 - border])
        return np.asarray(inside.all(axis=-1) & (depths > NEAREST_M))

    def pixels_per_m(self, point: Array) -> float:
        return float(self.focal[0] / max(self.project(point)[1], NEAREST_M))
