"""Pushes a thing over the table with the closed jaws, and judges that by a look."""

import dataclasses
import math
from collections.abc import Generator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from thea_robot.arm.clearance import Hand
from thea_robot.arm.errors import BlockedError
from thea_robot.arm.eyes.eyes import SightError
from thea_robot.arm.eyes.things import Thing
from thea_robot.arm.hands.grasps import HOVER_M, PITCHES_DEG
from thea_robot.arm.hands.outcome import Outcome
from thea_robot.arm.hands.targets import Target, look_at, named, seen_now
from thea_robot.arm.ik import aims_for, solve
from thea_robot.arm.model import UP, Array
from thea_robot.arm.planner import Planner

if TYPE_CHECKING:
    from thea_robot.arm.arm import Arm

RUN_UP_M = 0.025
FINGER_M = 0.008
LOWEST_M = 0.018


def push(arm: "Arm", target: Target, dx_m: float, dy_m: float) -> Generator[None, None, Outcome]:
    arm.guard.sync()
    if arm.holds():
        raise SightError("The gripper holds something. Put that down first, with place_object.")
    thing = named(arm, target)
    if not thing:
        raise SightError("Nothing stands out from the table at that point. Point at the middle of the object.")
    thing, before = yield from seen_now(arm, thing)
    way = np.array([dx_m, dy_m, 0])
    hover, start, end = _line_for(arm, thing, way)
    yield from arm.move_above(hover, 0)
    arm.eyes.things.put(dataclasses.replace(thing, doubt_m=float(np.linalg.norm(way))))
    with suppress(BlockedError):
        yield from arm.move_to(*start)
        yield from arm.move_to(*end)
    yield from arm.move_by(*(-0.012 * way / np.linalg.norm(way)))
    yield from arm.move_by(dz_m=max(HOVER_M, thing.shape.top + 0.02 - start[2]))
    wanted = thing.shape.centre + way
    after = yield from look_at(arm, thing.camera, [wanted])
    there = thing.shape.moved(wanted[0], wanted[1], thing.shape.bottom)
    again = arm.eyes.find_again(dataclasses.replace(thing, shape=there, doubt_m=float(np.linalg.norm(way))), after)
    if not again or again.shape is there:
        return Outcome(None, f"The push was made, but the camera does not make {thing.ref} out afterwards.")
    shift = again.shape.centre - thing.shape.centre
    if np.linalg.norm(shift[:2]) > 2 * thing.shape.radius and before.shows(again.shape, thing.palette, []):
        arm.eyes.things.forget(again)
        return Outcome(False, f"{thing.ref} is not seen after the push. One like it stood there before. Look again.")
    for each in arm.eyes.things.standing():
        if thing.ref in (each.inside, each.on):
            carried = each.shape.moved(each.shape.x + shift[0], each.shape.y + shift[1], each.shape.bottom)
            arm.eyes.things.put(dataclasses.replace(each, shape=carried, doubt_m=0.01))
    off_m = float(np.linalg.norm((again.shape.centre - wanted)[:2]))
    is_done = off_m <= min(0.01 + 0.2 * np.linalg.norm(way), 0.5 * np.linalg.norm(way))
    advice = "" if is_done else " Push it again, for the rest of the way."
    return Outcome(bool(is_done), f"{again.describe()}. That is {1000 * off_m:.0f} mm from where it should go.{advice}")


def _line_for(arm: "Arm", thing: Thing, way: Array) -> tuple[Array, Array, Array]:
    """The joints above the start, and the tip's start and end."""
    model, shape, q = arm.model, thing.shape, arm.guard.goal
    heading, along = math.atan2(way[1], way[0]), way / np.linalg.norm(way)
    behind = np.array([shape.x, shape.y, shape.bottom + max(LOWEST_M, shape.height / 3)])
    behind -= along * (shape.across(heading) / 2 + FINGER_M)
    start, end = behind - along * RUN_UP_M, behind + way
    for other in arm.eyes.things.standing(but=thing):
        if other.shape.distance_to(start) < 2 * FINGER_M and other.shape.top > start[2] - LOWEST_M / 2:
            raise SightError(f"{other.ref} stands where the fingers must go. Push another way, or move that first.")
    clearance = arm.guard.clearance_with(Hand())
    above = start + UP * max(HOVER_M, shape.top + 0.02 - start[2])
    for pitch in np.radians(PITCHES_DEG):
        # The jaws lie across the way, so that both of them push.
        for aim in aims_for(model, q, above, pitch, heading):
            for hover in Planner(clearance, q).ends(aim, seeds=5)[:2]:
                ends = [solve(model, aim.at(each), hover) for each in (start, end)]
                if all(reached and not clearance.depth_m(clearance.sample(each)) for each, reached in ends):
                    return hover, start, end
    raise SightError(f"{thing.describe()}. That push is out of reach, or would leave the workspace. Try a shorter one.")
