"""Finds a small picture in a larger one."""

import cv2
import numpy as np

from thea_robot.arm.eyes.camera import Pixels
from thea_robot.arm.model import Array


def best_shift(window: Pixels, expected: Pixels, counts: Pixels, blank: float) -> tuple[Array, float]:
    """From the window's middle, and the correlation there over the pixels that count.

    A part of the window whose values spread by less than `blank` is like nothing.
    """
    weights = counts.astype(np.float32)
    total = weights.sum()
    centred = (expected - (expected * weights).sum() / total) * weights
    both, plain, squared = (
        cv2.matchTemplate(each, by, cv2.TM_CCORR)
        for each, by in ((window, centred), (window, weights), (window**2, weights))
    )
    spread = np.maximum(squared - plain**2 / total, total * blank**2)
    scores = both / np.sqrt(spread * (centred**2).sum() + 1e-9)
    row, column = map(int, np.unravel_index(scores.argmax(), scores.shape))
    best = np.array([column + _peak(scores[row], column), row + _peak(scores[:, column], row)])
    return best - (np.array(scores.shape[::-1]) - 1) / 2, float(scores[row, column])


def _peak(scores: Array, at: int) -> float:
    """The top of the parabola through three scores."""
    if not 0 < at < len(scores) - 1:
        return 0.0
    before, best, after = map(float, scores[at - 1 : at + 2])
    return (before - after) / (2 * (before - 2 * best + after) - 1e-9)
