"""Where a camera on the wrist is, from marks on the table that it has seen from several poses."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from thea_robot.arm.calibration.adjust import USUAL_FOCAL, Estimate, Evidence, adjust
from thea_robot.arm.eyes.camera import Frame
from thea_robot.arm.eyes.view import View
from thea_robot.arm.model import Array, Model

FEATURES = 800
PER_PAIR = 25
LEAST_MATCHES = 10
MARK_M = 0.003


@dataclass(frozen=True)
class Pair:
    """The pixels of the same marks in two frames, which are named by their index."""

    first: int
    second: int
    pixels: Array

    def apart(self, views: Sequence[View], table_m: float) -> Array:
        """Between where the two frames put each mark on the table."""
        here = views[self.first].at_height(self.pixels[0], table_m)
        return np.asarray((here - views[self.second].at_height(self.pixels[1], table_m))[:, :2])


def pairs_of(frames: Sequence[Frame]) -> list[Pair]:
    sift = cv2.SIFT.create(FEATURES, contrastThreshold=0.01)
    found = [sift.detectAndCompute(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY), None) for frame in frames]  # type: ignore[call-overload]
    pairs = []
    for first, second in itertools.combinations(range(len(frames)), 2):
        (marks, looks), (others, other_looks) = found[first], found[second]
        if min(len(marks), len(others)) < LEAST_MATCHES:
            continue
        near = cv2.BFMatcher().knnMatch(looks, other_looks, 2)
        sure = [
            (marks[best.queryIdx].pt, others[best.trainIdx].pt)
            for best, next_ in near
            if best.distance < 0.75 * next_.distance
        ]
        pixels = np.array(sure).reshape(-1, 2, 2).transpose(1, 0, 2)
        # What stays in its place is the gripper.
        pixels = pixels[:, np.linalg.norm(pixels[0] - pixels[1], axis=1) > 3]
        if pixels.shape[1] >= LEAST_MATCHES:
            flat = cv2.findHomography(pixels[0], pixels[1], cv2.RANSAC, 2.5)[1].ravel() > 0
            if flat.sum() >= LEAST_MATCHES:
                pairs.append(Pair(first, second, pixels[:, flat][:, :: math.ceil(flat.sum() / PER_PAIR)]))
    return pairs


def fit(model: Model, frames: Sequence[Frame], pairs: Sequence[Pair], start: Estimate, evidence: Evidence) -> Estimate:
    def misfit(estimate: Estimate) -> Array:
        views = [estimate.view(model, frame.q) for frame in frames]
        # A camera that sank to the table would put every mark in one place, so the misfit grows as it sinks.
        heights = np.array([view.position[2] - estimate.table_m for view in views])
        scale = 0.3 * model.span_m / max(0.01, heights.mean()) * estimate.focal / (USUAL_FOCAL * start.size[0])
        # The marks of one pair share the play of the joints, so together they count as a few.
        each = [pair.apart(views, estimate.table_m).ravel() / math.sqrt(pair.pixels.shape[1] / 3) for pair in pairs]
        return np.asarray(np.concatenate(each) * scale / MARK_M)

    return adjust(model, start, evidence, misfit)


def from_marks(
    model: Model, frames: Sequence[Frame], pairs: Sequence[Pair], like: Estimate, evidence: Evidence
) -> Estimate:
    """It starts from a camera behind the tip that looks along the gripper, turned whichever way fits best."""
    approach, jaws, _ = model.axes.T
    guesses = []
    for roll, tilt in itertools.product(np.linspace(0, math.tau, 12, endpoint=False), (-0.5, 0, 0.5)):
        right = math.cos(roll) * jaws + math.sin(roll) * np.cross(approach, jaws)
        ahead = math.cos(tilt) * approach + math.sin(tilt) * np.cross(approach, right)
        turn = cv2.Rodrigues(np.array([right, np.cross(ahead, right), ahead]).T)[0].ravel()
        guesses.append(replace(like, turn=turn.astype(float), position=-0.06 * approach))
    best = sorted(guesses, key=lambda guess: float(np.median(errors(model, frames, pairs, guess))))[:2]
    fitted = [fit(model, frames, pairs, guess, evidence) for guess in best]
    return min(fitted, key=lambda each: float(np.median(errors(model, frames, pairs, each))))


def errors(model: Model, frames: Sequence[Frame], pairs: Sequence[Pair], estimate: Estimate) -> Array:
    views = [estimate.view(model, frame.q) for frame in frames]
    return np.array([np.median(np.linalg.norm(pair.apart(views, estimate.table_m), axis=1)) for pair in pairs])


def errors_left_out(
    model: Model, frames: Sequence[Frame], pairs: Sequence[Pair], fitted: Estimate, evidence: Evidence
) -> Array:
    """For each frame: how far it puts the marks from where the others do, by a fit without it and a third of them."""
    found = []
    for fold in range(3):
        kept = [pair for pair in pairs if fold not in (pair.first % 3, pair.second % 3)]
        estimate = fit(model, frames, kept, fitted, evidence) if kept else None
        for at in range(fold, len(frames), 3):
            if estimate and (own := [pair for pair in pairs if at in (pair.first, pair.second)]):
                found.append(np.median(errors(model, frames, own, estimate)))
    return np.array(found)
