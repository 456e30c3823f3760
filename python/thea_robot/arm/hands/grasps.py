"""Where to put the fingers: across a thing's narrow side or on its rim, clear of its neighbours."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from thea_robot.arm.clearance import Hand
from thea_robot.arm.eyes.shape import Shape
from thea_robot.arm.eyes.sight import Sight
from thea_robot.arm.eyes.silhouette import grown, outline
from thea_robot.arm.eyes.things import Thing
from thea_robot.arm.ik import Aim, aims_for, solve
from thea_robot.arm.model import Array
from thea_robot.arm.planner import Planner

if TYPE_CHECKING:
    from thea_robot.arm.arm import Arm

# Left between each open finger and the thing. It forgives an error of as much.
SIDE_M = 0.011
LEAST_SIDE_M = 0.004
FINGER_M = 0.016
RIM_M = 0.006
# Jaws that swing push anything wider out of them.
WIDEST_M = 0.075
# How far below a thing's top the tip goes at most.
DEEPEST_M = 0.022
PITCHES_DEG = (-90, -80, -70, -60)
HOVER_M = 0.045


@dataclass(frozen=True)
class Grip:
    """The middle of the jaws, and the heading along which they open."""

    middle: Array
    heading: float
    width_m: float
    open_m: float
    crowding: float


@dataclass(frozen=True)
class Approach:
    grip: Grip
    hover: Array
    tip: Array


def grips_for(arm: "Arm", thing: Thing, sight: Sight) -> list[Grip]:
    """Best first."""
    shape, widest_m = thing.shape, min(WIDEST_M + 2 * SIDE_M, arm.drive.gap_of(1))
    height = max(shape.bottom + shape.height / 2, shape.top - DEEPEST_M)
    around = np.linspace(0, math.tau, 12, endpoint=False)
    headings = around[:6] if shape.is_round else shape.yaw + np.array([0, math.pi / 2])
    places = [(np.array([shape.x, shape.y, height]), each, shape.across(each)) for each in headings]
    places = [each for each in places if each[2] + 2 * LEAST_SIDE_M <= widest_m]
    if not places and (thing.is_container or (thing.is_hollow is None and shape.is_round)):
        for heading in around if shape.is_round else shape.yaw + around[::3]:
            out_m = shape.across(heading) / 2 - RIM_M
            middle = np.array(
                [shape.x + out_m * math.cos(heading), shape.y + out_m * math.sin(heading), shape.top - 0.015]
            )
            places.append((middle, heading, RIM_M))
    grips = []
    for middle, heading, width_m in places:
        open_m = min(widest_m, width_m + 2 * SIDE_M + (0.01 if width_m == RIM_M else 0))
        grips.append(Grip(middle, heading, width_m, open_m, _crowding(arm, thing, sight, middle, heading, open_m)))
    # An error of place is largest along the camera's line of sight, and the jaws forgive most along their opening.
    sighted = math.atan2(*(shape.centre - sight.view.position)[1::-1])
    return sorted(
        grips, key=lambda each: each.crowding + 8 * each.width_m + 0.03 * abs(math.sin(each.heading - sighted))
    )


def approaches(arm: "Arm", grip: Grip, above_m: float) -> Iterator[Approach]:
    """The steepest that the arm can make inside its workspace. `above_m` is the height of the things around."""
    model, q = arm.model, arm.guard.goal
    clearance = arm.guard.clearance_with(Hand(arm.drive.opening_of(grip.open_m)))
    closed = arm.guard.clearance_with(Hand(arm.drive.opening_of(0)))
    planner = Planner(arm.guard.clearance_with(Hand(clearance.hand.opening)), q)
    for pitch in np.radians(PITCHES_DEG):
        for aim in aims_for(model, q, grip.middle + [0, 0, 0.02], pitch, grip.heading - math.pi / 2):
            for seed in planner.ends(aim, seeds=5)[:2]:
                frame = model.pose(seed)[1]
                tip = grip.middle - frame @ arm.drive.grasp_offset(grip.open_m)
                low, reached = solve(model, aim.at(tip), seed)
                # The fingers end below the tip, and swing lower as they close.
                lacking_m = max(
                    each.margins.floor_m - each.sample(low).distances[:, 0].min() for each in (clearance, closed)
                )
                tip[2] += max(0, lacking_m + 0.0007)
                low, reached = solve(model, aim.at(tip), low)
                if not reached or clearance.depth_m(clearance.sample(low)) or tip[2] > grip.middle[2] + DEEPEST_M:
                    continue
                if (hover := _hover(arm, aim, low, above_m)) is not None and not clearance.depth_m(
                    clearance.sample(hover)
                ):
                    yield Approach(grip, hover, tip)


def _hover(arm: "Arm", aim: Aim, low: Array, above_m: float) -> Array | None:
    position, frame = arm.model.pose(low)
    for rise_m in (max(HOVER_M, above_m + 0.025 - position[2]), HOVER_M):
        q, reached = solve(arm.model, aim.at(position - frame[:, 0] * rise_m / -frame[2, 0]), low)
        if reached and np.abs(q - low).max() < 1.2:
            return q
    return None


def _crowding(arm: "Arm", thing: Thing, sight: Sight, middle: Array, heading: float, open_m: float) -> float:
    """The share of the fingers' places that something else takes up, known or only seen."""
    along = np.array([math.cos(heading), math.sin(heading), 0])
    across = np.array([-along[1], along[0], 0])
    spots = np.array(
        [
            middle + side * (open_m / 2 + out_m) * along + aside_m * across
            for side in (-1, 1)
            for out_m in (0, FINGER_M / 2, FINGER_M)
            for aside_m in (-FINGER_M / 2, 0, FINGER_M / 2)
        ]
    )
    taken = np.zeros(len(spots), bool)
    seen = sight.things & ~grown(outline(sight.view, thing.shape.points()), 2)
    for other in arm.eyes.things.standing(but=thing):
        seen &= ~grown(outline(sight.view, other.shape.points()), 2)
        taken |= _is_in_the_way(other.shape, other.is_container, spots)
    if sight.points is not None:
        others = sight.points[seen]
        others = others[(others[:, 2] > middle[2] - 0.01) & (np.linalg.norm(others[:, :2] - middle[:2], axis=1) < 0.1)]
        taken |= (np.linalg.norm(others[:, None, :2] - spots[:, :2], axis=2) < 0.007).any(axis=0)
    else:
        # A thing that stands there would be seen both at its foot and above it.
        low = spots * [1, 1, 0] + [0, 0, thing.shape.bottom + 0.003]
        bounds = [sight.view.width - 1, sight.view.height - 1]
        (u, v), (u2, v2) = (np.clip(sight.view.project(each)[0], 0, bounds).astype(int).T for each in (low, spots))
        mine = outline(sight.view, thing.shape.points())
        taken |= (seen[v, u] | mine[v, u]) & seen[v2, u2]
    return float(taken.mean())


def _is_in_the_way(shape: Shape, is_container: bool, spots: Array) -> Array:
    apart = shape.distance_to(spots)
    return np.asarray((np.abs(apart) < 0.008 if is_container else apart < 0.003) & (spots[:, 2] - 0.008 < shape.top))
