"""One frame of a calibrated camera, and what can be measured in it."""

from functools import cached_property

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from thea_robot.arm.eyes.camera import Frame, Pixels
from thea_robot.arm.eyes.colours import Table, colours_of, matches
from thea_robot.arm.eyes.shape import Shape
from thea_robot.arm.eyes.silhouette import arm_mask, grown, outline
from thea_robot.arm.eyes.view import View
from thea_robot.arm.model import Array, Model

# What stands higher than this on the table is a thing, to a depth camera.
RAISED_M = 0.005
# The arm is never quite where its encoders say.
ARM_MARGIN_M = 0.006


class Sight:
    def __init__(self, frame: Frame, view: View, model: Model, table_m: float) -> None:
        self.frame, self.view, self.model, self.table_m = frame, view, model, table_m

    @cached_property
    def colours(self) -> Array:
        return colours_of(self.frame.rgb)

    @cached_property
    def arm(self) -> Pixels:
        margin = min(12, ARM_MARGIN_M * self.view.pixels_per_m(self.model.pose(self.frame.q)[0]))
        return grown(arm_mask(self.model, self.view, self.frame.q, self.frame.hand), max(1, margin))

    @cached_property
    def edges(self) -> Pixels:
        """Where a thing may go on unseen: behind the arm, or out of the picture."""
        return np.pad(grown(self.arm, 2)[2:-2, 2:-2], 2, constant_values=True)

    @cached_property
    def table(self) -> Table:
        return Table.of(self.colours, outline(self.view, self.model.work_area(self.table_m)) & ~self.arm)

    @cached_property
    def points(self) -> Array | None:
        """Where each pixel is, if the camera has depth."""
        if self.frame.depth is None:
            return None
        pixels = np.stack(np.meshgrid(np.arange(self.view.width), np.arange(self.view.height)), axis=-1)
        rays = self.view.rays(pixels).astype(np.float32)
        return np.asarray(rays * self.frame.depth[..., None] + self.view.position.astype(np.float32))

    @cached_property
    def things(self) -> Pixels:
        """The pixels of all that stands on the table."""
        if self.points is None:
            return opened(self.table.solid & ~self.arm)
        raised = (self.points[..., 2] > self.table_m + RAISED_M) & ~self.arm
        # The floor of a bowl is hardly higher than the table.
        enclosed = binary_fill_holes(opened(raised)) & self.table.distinct & np.isfinite(self.points[..., 2])
        return opened(raised | (enclosed & ~self.arm))

    def like(self, palette: list[list[float]]) -> Pixels:
        return opened(matches(self.colours, palette) & self.things)

    def shows(self, shape: Shape, palette: list[list[float]], others: list[Shape], least: float = 0.45) -> bool | None:
        """Whether a thing of those colours is there. None if too little of that place is in view, or it is in doubt."""
        whole = grown(outline(self.view, shape.points()), -1)
        seen = whole & ~self.arm
        depth = self.view.project(shape.centre)[1]
        for other in others:
            holds_it = other.distance_to(shape.centre) < 0 and other.bottom < shape.centre[2] < other.top
            if not holds_it and self.view.project(other.centre)[1] < depth:
                seen &= ~outline(self.view, other.points())
        if not self.view.shows(shape.centre) or seen.sum() < max(8, 0.3 * whole.sum()):
            return None
        found = (matches(self.colours[seen], palette) & self.things[seen]).astype(float)
        if self.points is not None:
            points = self.points[seen]
            found *= (shape.distance_to(points) < 0.01) & (
                np.abs(points[:, 2] - shape.centre[2]) < shape.height / 2 + 0.01
            )
        share = found.mean()
        return True if share > least else False if share < 0.15 else None


def opened(mask: Pixels) -> Pixels:
    """Without specks, and without the thin line where two colours mix."""
    return np.asarray(cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0)
