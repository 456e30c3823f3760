"""RRT-Connect: a tree of free moves grows from each end, until the two meet."""

import time
from collections.abc import Callable

import numpy as np

from thea_robot.arm.clearance import Clearance, Sample
from thea_robot.arm.model import Array

IsFree = Callable[[Sample, Sample], bool]

STEP_RAD = 0.5
MAX_ROUNDS = 2000


class Tree:
    def __init__(self, roots: list[Sample], clearance: Clearance, is_free: IsFree) -> None:
        self._clearance, self._is_free = clearance, is_free
        self._samples, self._parents = [*roots], [-1] * len(roots)
        self._joints = np.array([root.q for root in roots])

    @property
    def newest(self) -> Sample:
        return self._samples[-1]

    def grow(self, towards: Array) -> bool:
        """Adds one step from the nearest sample, if that is free."""
        apart = np.linalg.norm(self._joints - towards, axis=1)
        parent = int(apart.argmin())
        start = self._samples[parent]
        q = towards if apart[parent] <= STEP_RAD else start.q + (towards - start.q) * STEP_RAD / apart[parent]
        end = self._clearance.sample(q)
        if not self._is_free(start, end):
            return False
        self._samples.append(end)
        self._parents.append(parent)
        self._joints = np.vstack([self._joints, q])
        return True

    def way_back(self) -> list[Sample]:
        way, index = [], len(self._samples) - 1
        while index >= 0:
            way.append(self._samples[index])
            index = self._parents[index]
        return way


def connect(
    start: Sample,
    ends: list[Sample],
    clearance: Clearance,
    is_free: IsFree,
    random: np.random.Generator,
    deadline: float,
) -> list[Sample] | None:
    """The corners of a way from the start to any of the ends."""
    for end in ends:
        if is_free(start, end):
            return [start, end]
    forward, backward = Tree([start], clearance, is_free), Tree(ends, clearance, is_free)
    model = clearance.model
    for attempt in range(MAX_ROUNDS):
        if time.monotonic() > deadline:
            break
        first, second = (backward, forward) if attempt % 2 else (forward, backward)
        if not first.grow(random.uniform(model.lower, model.upper)):
            continue
        while second.grow(first.newest.q):
            if second.newest.q is first.newest.q:
                return _shortened([*reversed(forward.way_back()), *backward.way_back()[1:]], is_free)
    return None


def _shortened(way: list[Sample], is_free: IsFree) -> list[Sample]:
    corners, at = [way[0]], 0
    while at < len(way) - 1:
        at = next((to for to in range(len(way) - 1, at + 1, -1) if is_free(way[at], way[to])), at + 1)
        corners.append(way[at])
    return corners
