"""Where a fixed camera is, from the fingers that it has seen move or from a person's clicks."""

import itertools
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from thea_robot.arm.calibration.adjust import Estimate, Evidence, Sighting, adjust_to
from thea_robot.arm.calibration.fingers import Wave
from thea_robot.arm.model import Array, Model

# As shares of the picture's width.
FOCALS = (0.6, 0.9, 1.3)
NEAR = 0.05
ROUNDS = 1200
GUESSES = 12
# Outlines that are at least this alike are the same thing.
ALIKE = 0.5
LEAST_SIGHTINGS = 6


def guesses(points: Array, candidates: Sequence[Array], like: Estimate) -> list[Estimate]:
    """RANSAC. Any three points with a candidate each give a pose, and the best poses explain most of the others."""
    width, height = like.size
    usable = [at for at, each in enumerate(candidates) if len(each)]
    if len(usable) < LEAST_SIGHTINGS:
        return []
    seen = np.full((len(points), 3, 2), np.inf)
    for at, each in enumerate(candidates):
        seen[at, : len(each)] = each
    random = np.random.default_rng(0)
    found: dict[tuple[float, ...], tuple[Any, ...]] = {}
    for focal in itertools.islice(itertools.cycle(FOCALS), ROUNDS):
        three = random.choice(usable, 3, replace=False)
        pixels = np.array([candidates[at][int(len(candidates[at]) * random.random() ** 2)] for at in three])
        matrix = np.array([[focal * width, 0, (width - 1) / 2], [0, focal * width, (height - 1) / 2], [0, 0, 1]])
        _, turns, shifts = cv2.solveP3P(points[three], pixels, matrix, None, cv2.SOLVEPNP_AP3P)  # type: ignore[call-overload]
        for turn, shift in zip(turns, shifts, strict=True):
            position = -cv2.Rodrigues(turn)[0].T @ shift.ravel()
            if not position[2] > points[:, 2].mean():
                continue
            own = (points - position) @ cv2.Rodrigues(turn)[0].T
            apart = np.linalg.norm(seen - (own @ matrix.T / own[:, 2:])[:, None, :2], axis=2) / (NEAR * width)
            agreement = np.maximum(0, 1 - apart.min(axis=1) ** 2).sum()
            # Guesses that chose the same candidates are one guess.
            key = (focal, *np.where(apart.min(axis=1) < 1, apart.argmin(axis=1), -1))
            if agreement > found.get(key, (0,))[0]:
                found[key] = (agreement, matrix, turn, shift, apart)
    best = []
    for _, matrix, turn, shift, apart in sorted(found.values(), key=lambda each: -each[0])[:GUESSES]:
        near = np.flatnonzero(apart.min(axis=1) < 1)
        turn, shift = cv2.solvePnPRefineLM(
            points[near], seen[near, apart.argmin(axis=1)[near]], matrix, np.zeros(4), turn, shift
        )
        position = -cv2.Rodrigues(turn)[0].T @ shift.ravel()
        best.append(
            Estimate(like.size, False, -turn.ravel().astype(float), position, matrix[0, 0], like.zeros, like.table_m)
        )
    return best


def from_waves(model: Model, waves: Sequence[Wave], like: Estimate, evidence: Evidence) -> Estimate | None:
    """The fingers' shadow fits a camera too. So it is their outline that chooses among the guesses."""
    points = np.array([like.point(model, wave.q, wave.middle) for wave in waves])

    def score(guess: Estimate, search: float = 0.06) -> float:
        return sum(each.score**2 for each in sightings_of(waves, guess, search))

    best = sorted(guesses(points, [wave.candidates() for wave in waves], like), key=score, reverse=True)[:3]
    refined = [each for guess in best if (each := refine(model, waves, guess, evidence, (0.06, 0.04, 0.02)))]
    return max(refined, key=lambda each: score(each, 0.01), default=None)


def refine(
    model: Model, waves: Sequence[Wave], estimate: Estimate, evidence: Evidence, searches: Sequence[float]
) -> Estimate | None:
    for search in searches:
        sightings = [each for each in sightings_of(waves, estimate, search) if each.score > ALIKE - 3 * search]
        if len(sightings) < LEAST_SIGHTINGS:
            return None
        estimate = adjust_to(model, estimate, evidence, sightings)
    return estimate


def sightings_of(waves: Sequence[Wave], estimate: Estimate, search: float) -> list[Sighting]:
    return [each for wave in waves if (each := wave.sighting(estimate, round(search * estimate.size[0])))]


def from_clicks(model: Model, clicks: Sequence[Sighting], like: Estimate, evidence: Evidence) -> Estimate | None:
    points = np.array([like.point(model, each.q, each.in_tip) for each in clicks])
    found = guesses(points, [each.pixel[None] for each in clicks], like)
    return adjust_to(model, found[0], evidence, clicks) if found else None
