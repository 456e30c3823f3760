"""Draws flat faces with a z-buffer, one light and its shadows, in numpy and OpenCV."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from thea_robot.arm.eyes.camera import Pixels
from thea_robot.arm.eyes.view import NEAREST_M, View
from thea_robot.arm.model import Array

# Each pixel is the mean of this many by this many, which smooths the edges.
SAMPLES = 2
# OpenCV takes corners in fixed point, with this many bits after it.
SHIFT = 4
TO_LIGHT = np.array([0.45, 0.15, 0.88]) / np.linalg.norm([0.45, 0.15, 0.88])
DIRECT, AMBIENT, SKY = 0.33, 0.65, 0.07
# The light's own picture of the table: its pixels, and the middle and the side of the square that it covers.
SHADOW_PIXELS, SHADOW_MIDDLE, SHADOW_SIDE_M = 700, np.array([0.05, 0, 0]), 1.1
SHADOW_BIAS_M = 0.002


@dataclass(frozen=True)
class Faces:
    """Flat and convex. Each has four corners, anticlockwise as seen from outside, and an RGB colour."""

    corners: Array
    colours: Array

    @staticmethod
    def joined(parts: Sequence["Faces"]) -> "Faces":
        return Faces(np.concatenate([each.corners for each in parts]), np.concatenate([each.colours for each in parts]))

    def moved(self, position: Array, rotation: Array) -> "Faces":
        return Faces(self.corners @ rotation.T + position, self.colours)

    def normals(self) -> Array:
        across = np.cross(self.corners[:, 2] - self.corners[:, 0], self.corners[:, 3] - self.corners[:, 1])
        return np.asarray(across / np.linalg.norm(across, axis=1, keepdims=True))


class Rasteriser:
    """What never moves is drawn once. `table` is the RGB of the plane z = 0, at each pixel of the view."""

    def __init__(self, view: View, table: Pixels, fixed: Faces) -> None:
        self._view = view
        side = np.cross([0, 1, 0], TO_LIGHT)
        axes = np.array([side, np.cross(TO_LIGHT, side)]) * SHADOW_PIXELS / SHADOW_SIDE_M / np.linalg.norm(side)
        self._light_axes = np.array([*axes, TO_LIGHT])
        rays = view.rays(np.stack(np.meshgrid(np.arange(view.width), np.arange(view.height)), axis=-1))
        self._light_rays = cv2.split((rays @ self._light_axes.T).astype(np.float32))
        fine = (view.width * SAMPLES, view.height * SAMPLES)
        # The z-buffer holds 1 / depth, which is linear over a flat face, and is greatest for what is nearest.
        self._nearness = cv2.resize(np.maximum(-rays[..., 2] / view.position[2], 1e-3).astype(np.float32), fine)
        self._colours = cv2.resize(_lit(table, np.array([0, 0, 1])), fine)
        self._heights = np.full((SHADOW_PIXELS, SHADOW_PIXELS), -np.inf, np.float32)
        self._draw(fixed, self._colours, self._nearness, self._heights)

    def picture(self, faces: Faces) -> Pixels:
        colours, nearness, heights = self._colours.copy(), self._nearness.copy(), self._heights.copy()
        self._draw(faces, colours, nearness, heights)
        size = (self._view.width, self._view.height)
        *channels, direct = cv2.split(cv2.resize(colours, size, interpolation=cv2.INTER_AREA))
        depth = 1 / cv2.resize(nearness, size, interpolation=cv2.INTER_AREA)
        origin = self._to_light(self._view.position).tolist()
        u, v, height = (ray * depth + start for ray, start in zip(self._light_rays, origin, strict=True))
        above = cv2.remap(heights, u, v, cv2.INTER_NEAREST, borderValue=(-1e9,))
        shadow = cv2.GaussianBlur((above > height + SHADOW_BIAS_M).astype(np.float32), (7, 7), 1.4)
        left = 1 - shadow * direct / 255
        return np.dstack([(channel * left).astype(np.uint8) for channel in channels])

    def _to_light(self, points: Array) -> Array:
        """A pixel of the light's picture, and the height towards the light."""
        return np.asarray((points - SHADOW_MIDDLE) @ self._light_axes.T + [SHADOW_PIXELS / 2, SHADOW_PIXELS / 2, 0])

    def _draw(self, faces: Faces, colours: Pixels, nearness: Pixels, heights: Pixels) -> None:
        normals = faces.normals()
        pixels, depths = self._view.project(faces.corners)
        seen = ((self._view.position - faces.corners[:, 0]) * normals).sum(axis=1) > 1e-4
        seen &= depths.min(axis=1) > NEAREST_M
        corners = np.dstack([(pixels + 0.5) * SAMPLES - 0.5, 1 / np.maximum(depths, NEAREST_M)])[seen]
        # Four bytes as one number are written several times as fast.
        packed, paints = colours.view(np.uint32)[..., 0], _lit(faces.colours, normals)[seen].view(np.uint32)[:, 0]
        for at, window, covered in _fill(nearness, corners):
            packed[window][covered] = paints[at]
        # The far sides cast the shadows, so that no lit face shades itself.
        for _ in _fill(heights, self._to_light(faces.corners[normals @ TO_LIGHT < -0.02])):
            pass


def _lit(colours: Pixels, normals: Array) -> Pixels:
    """RGB, and then the share of that which a shadow takes away."""
    direct = DIRECT * np.maximum(normals @ TO_LIGHT, 0)[..., None]
    whole = AMBIENT + SKY * normals[..., 2:] + direct
    share = np.broadcast_to(255 * direct / whole, (*colours.shape[:-1], 1))
    return np.asarray(np.concatenate([colours * whole, share], axis=-1).clip(0, 255), np.uint8)


def _fill(buffer: Pixels, faces: Array) -> Iterator[tuple[int, Any, Pixels]]:
    """Raises the buffer to each face, whose corners are u, v and a value. Yields its index, and where it won."""
    normals = np.cross(faces[:, 2] - faces[:, 0], faces[:, 3] - faces[:, 1])
    slopes = (-normals[:, :2] / normals[:, 2:]).tolist()
    lows = np.maximum(np.floor(faces[..., :2].min(axis=1)), 0).astype(int)
    highs = np.minimum(np.ceil(faces[..., :2].max(axis=1)) + 1, buffer.shape[::-1]).astype(int)
    own = faces - np.c_[lows, np.zeros(len(faces))][:, None]
    outlines, tops = np.round(own[..., :2] * 2**SHIFT).astype(np.int32), faces[..., 2].max(axis=1).tolist()
    ramp = np.arange(max(buffer.shape), dtype=np.float32)
    for at in np.flatnonzero((highs > lows).all(axis=1)).tolist():
        (left, top), (right, bottom), (u, v, value) = lows[at].tolist(), highs[at].tolist(), own[at, 0].tolist()
        window, inside = np.s_[top:bottom, left:right], np.zeros((bottom - top, right - left), np.uint8)
        cv2.fillConvexPoly(inside, outlines[at], (1,), shift=SHIFT)
        values = (ramp[: right - left] - u) * slopes[at][0] + ((ramp[: bottom - top, None] - v) * slopes[at][1] + value)
        # The plane of a face that is seen edge on rises steeply within the pixel that is filled beyond its edge.
        np.minimum(values, tops[at], out=values)
        covered = (values > buffer[window]) & inside.view(bool)
        np.copyto(buffer[window], values, where=covered)
        yield at, window, covered
