"""Where the arm, or a convex shape, lies in a picture."""

from collections.abc import Iterator

import cv2
import numpy as np

from thea_robot.arm.clearance import Clearance, Hand, Margins
from thea_robot.arm.eyes.camera import Pixels
from thea_robot.arm.eyes.view import NEAREST_M, View
from thea_robot.arm.model import Array, Model
from thea_robot.arm.workspace import Workspace

# OpenCV takes fractions of a pixel as so many bits.
SHIFT = 4


def fill(canvas: Pixels, view: View, points: Array, value: int = 1) -> Pixels:
    """Paints the outline round these points."""
    pixels, depths = view.project(points)
    if (ahead := depths > NEAREST_M).sum() >= 3:
        hull = cv2.convexHull(np.round(np.clip(pixels[ahead], -1e4, 1e4) * 2**SHIFT).astype(np.int32))
        cv2.fillConvexPoly(canvas, hull, (value,), shift=SHIFT)
    return canvas


def outline(view: View, points: Array) -> Pixels:
    return fill(np.zeros((view.height, view.width), np.uint8), view, points) > 0


def grown(mask: Pixels, pixels: float) -> Pixels:
    """Shrunk, for a negative number."""
    size = 2 * round(abs(pixels)) + 1
    change = cv2.dilate if pixels > 0 else cv2.erode
    return np.asarray(change(mask.astype(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))) > 0)


def arm_mask(model: Model, view: View, q: Array, hand: Hand) -> Pixels:
    """With its base, and with what it holds."""
    canvas = np.zeros((view.height, view.width), np.uint8)
    for _, points in _far_to_near(model, view, q, hand.opening):
        fill(canvas, view, points)
    if hand.held:
        fill(canvas, view, Clearance(model, Workspace(), Margins(), hand).sample(q).corners[-1])
    return canvas > 0


def finger_mask(model: Model, view: View, q: Array, opening: float) -> Pixels:
    """What is seen of the fingers that move."""
    canvas = np.zeros((view.height, view.width), np.uint8)
    for geom, points in _far_to_near(model, view, q, opening):
        fill(canvas, view, points, int(geom in model.finger_geoms))
    return canvas > 0


def _far_to_near(model: Model, view: View, q: Array, opening: float) -> Iterator[tuple[int, Array]]:
    shapes = model.shapes(q, opening)
    return iter(sorted(shapes.items(), key=lambda shape: -float(np.linalg.norm(shape[1].mean(axis=0) - view.position))))
