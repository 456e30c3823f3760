"""Finds the fingers in two pictures, between which only they have moved."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from thea_robot.arm.calibration.adjust import Estimate, Sighting
from thea_robot.arm.eyes.camera import Frame, Pixels
from thea_robot.arm.eyes.silhouette import finger_mask, grown
from thea_robot.arm.eyes.view import View
from thea_robot.arm.model import Array, Model

LEAST_CHANGE = 10
LEAST_PIXELS = 25
# Their shadow moves too. A change of light alone counts for this much.
SHADOW = 0.45
PAD = 6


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
    def in_tip(self) -> Array:
        """The middle of what moves, in the tip's frame."""
        position, frame = self.model.pose(self.q)
        shapes = [self.model.shapes(self.q, each.hand.opening) for each in (self.closed, self.opened)]
        middle = np.mean([each[geom].mean(axis=0) for each in shapes for geom in self.model.finger_geoms], axis=0)
        return np.asarray(frame.T @ (middle - position))

    @cached_property
    def change(self) -> Pixels:
        """From 0 to 255."""
        first, second = (
            cv2.GaussianBlur(each.rgb, (3, 3), 0.7).astype(np.float32) + 8 for each in (self.closed, self.opened)
        )
        # A webcam sets its exposure anew for each picture.
        second *= np.median(first[::8, ::8] / second[::8, ::8], axis=(0, 1))
        apart = np.abs(first - second).max(axis=2)
        least = max(LEAST_CHANGE, 4 * float(np.median(apart[::4, ::4])))
        ratios = np.log(first / second)
        is_shade = np.ptp(ratios, axis=2) < 0.06 + 0.15 * np.abs(ratios.mean(axis=2))
        return np.asarray(255 * np.clip(apart / least - 1, 0, 1) * np.where(is_shade, SHADOW, 1), np.uint8)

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
        if len(rows) < LEAST_PIXELS:
            return None
        top, left, bottom, right = rows.min(), columns.min(), rows.max() + 1, columns.max() + 1
        if min(top, left, view.height - bottom, view.width - right) < 2:
            return None
        expected = cv2.GaussianBlur(
            np.pad((closed ^ opened)[top:bottom, left:right], PAD).astype(np.float32), (3, 3), 0.7
        )
        edge = PAD + within
        window = np.pad(self.change, edge)[top : bottom + 2 * edge, left : right + 2 * edge].astype(np.float32)
        scores = np.nan_to_num(cv2.matchTemplate(window, expected, cv2.TM_CCOEFF_NORMED), posinf=0, neginf=0)
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        if not window.any():
            return np.zeros(2), 0.0
        shift = np.array([column + _peak(scores[row], int(column)), row + _peak(scores[:, column], int(row))]) - within
        return shift, float(scores[row, column])

    def sighting(self, estimate: Estimate, within: int) -> Sighting | None:
        """None where the fingers should be out of view."""
        view, q = estimate.view(self.model), estimate.joints(self.model, self.q)
        if not (found := self.match(view, q, within)):
            return None
        shift, score = found
        pixel, depth_m = view.project(estimate.point(self.model, self.q, self.in_tip))
        further_m = self._further_m(view, q, shift)
        return Sighting(self.q, self.in_tip, pixel + shift, None if further_m is None else depth_m + further_m, score)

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


def _peak(scores: Array, at: int) -> float:
    """The top of the parabola through three scores."""
    if not 0 < at < len(scores) - 1:
        return 0.0
    before, best, after = map(float, scores[at - 1 : at + 2])
    return (before - after) / (2 * (before - 2 * best + after) - 1e-9)
