"""The table's height: by a depth camera, or by touching it."""

import math
import statistics
from collections.abc import Generator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from thea_robot.arm.errors import RefusedError
from thea_robot.arm.eyes.shape import Shape
from thea_robot.arm.eyes.sight import Sight
from thea_robot.arm.eyes.silhouette import outline
from thea_robot.arm.model import Array
from thea_robot.arm.touch import lower_until_touch

if TYPE_CHECKING:
    from thea_robot.arm.arm import Arm

TOUCHES = 5
# The table is felt for from this far above where it should be, to this far below.
ABOVE_M = 0.035
BELOW_M = 0.025
BARE_M = 0.06
LEVEL_M = 0.012


def table_pixels(sight: Sight) -> Array:
    """Rows of u, v and depth, on the level that most of the work area has."""
    assert sight.points is not None
    assert sight.frame.depth is not None
    area = outline(sight.view, sight.model.work_area(sight.table_m)) & ~sight.arm & np.isfinite(sight.frame.depth)
    if area.sum() < 100:
        return np.zeros((0, 3))
    area &= np.abs(sight.points[..., 2] - np.median(sight.points[area][:, 2])) < LEVEL_M
    rows, columns = (each[:: max(1, area.sum() // 40)] for each in np.nonzero(area))
    return np.column_stack([columns, rows, sight.frame.depth[rows, columns]])


def bare_places(sights: list[Sight], *, by_eye: bool) -> list[Array]:
    """A few places far apart, which some of these frames show to be bare. A wrist's camera needs marks there."""
    model, table_m = sights[0].model, sights[0].table_m
    bare = []
    for place in (
        model.over_table(math.radians(bearing), out, table_m)
        for bearing in range(-50, 51, 10)
        for out in (0.33, 0.42, 0.52)
    ):
        for sight in sights:
            spot = outline(sight.view, Shape(place[0], place[1], table_m, BARE_M, BARE_M, 0, 0, is_round=True).points())
            if not by_eye or (
                sight.view.shows(place) and not sight.arm[spot].any() and sight.things[spot].mean() < 0.05
            ):
                bare.append(place)
                break
    chosen = bare[:1]
    while len(chosen) < min(TOUCHES, len(bare)):
        chosen.append(max(bare, key=lambda place: min(float(np.linalg.norm(place - each)) for each in chosen)))
    return sorted(chosen, key=model.outward)


def touch(arm: "Arm", place: Array) -> Generator[None, None, tuple[Array, Array] | None]:
    """Gives the joints at the touch, and the point of the gripper that touched, in the tip's frame."""
    guard, model = arm.guard, arm.model
    try:
        yield from arm.move_to(place[0], place[1], place[2] + 2 * ABOVE_M, pitch_deg=-80)
        yield from arm.move_by(dz_m=-ABOVE_M)
    except RefusedError:
        return None
    # The default floor stands for the table, which is what is being looked for. A floor that was set stays.
    own, margins = guard.workspace, guard.margins
    guard.bind(
        own.model_copy(update={"floor_m": own.floor_m - BELOW_M}) if guard.floor_is_table else own,
        replace(margins, floor_m=0),
    )
    try:
        q = yield from lower_until_touch(guard, ABOVE_M + BELOW_M)
        yield from arm.move_by(dz_m=place[2] + 2 * ABOVE_M - arm.tip().z_m)
    finally:
        guard.bind(own, margins)
    if q is None:
        return None
    corners = np.concatenate([*model.shapes(q, arm.grasp.hand.opening).values()])
    corners = corners[np.linalg.norm(corners - model.pose(q)[0], axis=1) < 0.05]
    position, frame = model.pose(q)
    return q, frame.T @ (corners[corners[:, 2].argmin()] - position)


def level_ones(heights: list[float]) -> list[bool]:
    """A touch that is much higher than the others has met a thing, and not the table."""
    return [abs(height - statistics.median(heights)) < LEVEL_M for height in heights]
