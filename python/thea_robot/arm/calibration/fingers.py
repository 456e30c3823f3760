"""Finds the fingers in two pictures, between which only they have moved."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from thea_robot.arm.calibration.adjust import Estimate, Sighting
from thea_robot.arm.calibration.template import best_shift
from thea_robot.arm.eyes.camera import Frame, Pixels
from thea_robot.arm.eyes.silhouette import finger_mask, grown
from thea_robot.arm.eyes.view import View
from thea_robot.arm.model import Array, Model

LEAST_CHANGE = 5
LEAST_PIXELS = 25
# Their shadow moves too. A change of light alone counts for this much.
SHADOW = 0.45
PAD = 8
END_M = 0.04
ROUNDED_M = 0.001


@dataclass(frozen=True)
class Wave:
    """The fingers closed and open, at one pose."""

    model: Model
    closed: Frame
    opened: Frame

    @property
    def q(self) -> Array:
        return (self.closed.q + self.opened.q) / 2

    @cached_property
    def ends(self) -> Array:
        """Of each finger that moves, closed and open, in the tip's frame."""
        model, ends = self.model, []
        position, frame = model.pose(self.q)
        shut = model.shapes(self.q, 0)
        for geoms in model.fingers:
            along = np.concatenate([shut[geom] for geom in geoms]) @ frame[:, 0]
            for each in (self.closed, self.opened):
                shapes = model.shapes(self.q, each.hand.opening)
                ends.append(np.concatenate([shapes[geom] for geom in geoms])[along > along.max() - 0.001].mean(axis=0))
        return np.asarray((np.array(ends) - position) @ frame)

    @cached_property
    def middle(self) -> Array:
        """Of all that moves, in the tip's frame."""
        position, frame = self.model.pose(self.q)
        shapes = [self.model.shapes(self.q, each.hand.opening) for each in (self.closed, self.opened)]
        middle = np.mean([each[geom].mean(axis=0) for each in shapes for geom in self.model.finger_geoms], axis=0)
        return np.asarray(frame.T @ (middle - position))

    @cached_property
    def change(self) -> Pixels:
        """From 0 to 255."""
        first, second = (
            cv2.GaussianBlur(each.rgb, (5, 5), 0.9).astype(np.float32) + 8 for each in (self.closed, self.opened)
        )
        # A webcam sets its exposure anew for each picture.
        second *= np.median(first[::8, ::8] / second[::8, ::8], axis=(0, 1))
        apart = np.abs(first - second).max(axis=2)
        least = max(LEAST_CHANGE, 2.8 * float(np.median(apart[::4, ::4])))
        ratios = np.log(first / second)
        is_shade = np.ptp(ratios, axis=2) < 0.06 + 0.15 * np.abs(ratios.mean(axis=2))
        return np.asarray(255 * np.clip(1.5 * (apart / least - 1), 0, 1) * np.where(is_shade, SHADOW, 1), np.uint8)

    def candidates(self) -> Array:
        """The middles of the largest patches that have changed, strongest first."""
        changed = cv2.morphologyEx((self.change > 60).astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
        count, labels = cv2.connectedComponents(grown(changed, changed.shape[1] / 50).astype(np.uint8))
        rows, columns = np.nonzero(changed)
        owners, weights = labels[rows, columns], self.change[rows, columns] / 255
        totals, us, vs = (np.bincount(owners, weights * each, count) for each in (1, columns, rows))
        best = [at for at in np.argsort(-totals)[:3] if totals[at] > LEAST_PIXELS * SHADOW]
        return np.array([[us[at] / totals[at], vs[at] / totals[at]] for at in best]).reshape(-1, 2)

    def match(self, view: View, q: Array, within: int) -> tuple[Array, float] | None:
        """How far the fingers are in the picture from where they should be, and how alike the two outlines are."""
        closed, opened = (finger_mask(self.model, view, q, each.hand.opening) for each in (self.closed, self.opened))
        rows, columns = np.nonzero(closed ^ opened)
        position, frame = self.model.pose(q)
        ends = position + self.ends @ frame.T
        if len(rows) < LEAST_PIXELS or not view.shows(ends, PAD).all():
            return None
        top, left, bottom, right = rows.min(), columns.min(), rows.max() + 1, columns.max() + 1
        expected = np.pad((closed ^ opened)[top:bottom, left:right], PAD).astype(np.float32)
        # A shape is rounded outward, and a finger tapers. So its end says where it is, and its root would mislead.
        pixels_per_m = view.pixels_per_m(position)
        if self.model.is_box.all():
            expected = cv2.blur(expected, (2 * round(ROUNDED_M * pixels_per_m) + 1,) * 2) ** 3
        grid = np.stack(np.meshgrid(np.arange(left - PAD, right + PAD), np.arange(top - PAD, bottom + PAD)), axis=-1)
        apart_m = np.linalg.norm(grid[:, :, None] - view.project(ends)[0], axis=3).min(axis=2) / pixels_per_m
        counts = (apart_m < END_M) & ~np.pad((closed & opened)[top:bottom, left:right], PAD)
        if expected[counts].sum() < LEAST_PIXELS / 2:
            return None
        edge = PAD + within
        window = np.pad(self.change, edge)[top : bottom + 2 * edge, left : right + 2 * edge].astype(np.float32)
        return best_shift(window, cv2.GaussianBlur(expected, (3, 3), 0.7), counts, 0.2 * 255 * SHADOW)

    def sighting(self, estimate: Estimate, within: int) -> Sighting | None:
        """None where the fingers should be out of view."""
        view, q = estimate.view(self.model), estimate.joints(self.model, self.q)
        if not (found := self.match(view, q, within)):
            return None
        shift, score = found
        in_tip = self.ends.mean(axis=0)
        pixel, depth_m = view.project(estimate.point(self.model, self.q, in_tip))
        further_m = self._further_m(view, q, shift)
        return Sighting(self.q, in_tip, pixel + shift, None if further_m is None else float(depth_m) + further_m, score)

    def _further_m(self, view: View, q: Array, shift: Array) -> float | None:
        """How much further away a depth camera sees the open fingers than they should be."""
        if self.opened.depth is None:
            return None
        opening = self.opened.hand.opening
        pixels = np.argwhere(grown(finger_mask(self.model, view, q, opening), -1))[:, ::-1]
        pixels = pixels[:: max(1, len(pixels) // 30)]
        there = np.clip(np.round(pixels + shift).astype(int), 0, [view.width - 1, view.height - 1])
        off = self.opened.depth[there[:, 1], there[:, 0]] - self.model.cast(
            q, opening, view.position, view.rays(pixels)
        )
        return float(np.median(off[np.isfinite(off)])) if np.isfinite(off).sum() > 3 else None
