"""Picks a thing up, and judges that by the gap and by a look."""

import dataclasses
from collections.abc import Generator
from contextlib import suppress
from typing import TYPE_CHECKING

from thea_robot.arm.errors import BlockedError, RefusedError
from thea_robot.arm.eyes.eyes import SightError
from thea_robot.arm.eyes.sight import Sight
from thea_robot.arm.eyes.things import Thing
from thea_robot.arm.grasp import RESISTS_M
from thea_robot.arm.hands.grasps import RIM_M, Approach, approaches, grips_for
from thea_robot.arm.hands.outcome import Outcome
from thea_robot.arm.hands.targets import Target, look_at, named, seen_now

if TYPE_CHECKING:
    from thea_robot.arm.arm import Arm

CROWDED = 0.4
# The fingers have come down on something if they stop this much too high.
LANDED_M = 0.007
# How far a thing may have been knocked by a grasp that missed.
KNOCKED_M = 0.04
# Jaws that have closed to this share of their first gap are losing what they hold.
SLIPPING = 0.8


def pick(arm: "Arm", target: Target) -> Generator[None, None, Outcome]:
    arm.guard.sync()
    if arm.holds():
        raise SightError("The gripper already holds something. Put that down first, with place_object.")
    thing = named(arm, target)
    if not thing:
        raise SightError("Nothing stands out from the table at that point. Point at the middle of the object.")
    thing, sight = yield from seen_now(arm, thing)
    approach = yield from _hover_over(arm, thing, sight)
    # From here on it may be touched.
    thing = arm.eyes.things.put(
        dataclasses.replace(thing, doubt_m=KNOCKED_M, missed=(*thing.missed[-3:], approach.grip.heading))
    )
    missed = yield from _close_on(arm, thing, approach)
    gripped_m = arm.grasp.gap_m
    yield from arm.move_to(*arm.model.pose(approach.hover)[0])
    after = yield from look_at(arm, thing.camera, [thing.shape.centre])
    if not missed and approach.grip.width_m != RIM_M and arm.holds() and arm.grasp.gap_m < SLIPPING * gripped_m:
        missed = yield from _put_back(arm, thing, approach)
        after = yield from look_at(arm, thing.camera, [thing.shape.centre])
    others = [each.shape for each in arm.eyes.things.standing(but=thing)]
    is_left = after.shows(thing.shape, thing.palette, others)
    if missed or not arm.holds():
        arm.eyes.things.hold(None)
        return Outcome(False, f"{missed or f'{thing.ref} slipped out of the jaws.'} {_advice(arm, thing, after)}")
    held = f"The jaws are {1000 * arm.grasp.gap_m:.0f} mm apart on something"
    if is_left is None:
        return Outcome(None, f"{held}, but the camera cannot tell whether {thing.ref} has left its place.")
    if is_left:
        arm.eyes.things.hold(None)
        return Outcome(False, f"{held}, but {thing.ref} is still seen in its place. Put down what is held, and look.")
    if arm.grasp.gap_m < RESISTS_M:
        return Outcome(None, f"{held}, which is so little that they may be empty. {thing.ref} is not in its place.")
    arm.eyes.things.hold(arm.eyes.things.held, arm.eyes.things.held_at, is_sure=True)
    return Outcome(True, f"{held}, and {thing.ref} has gone from its place.")


def _hover_over(arm: "Arm", thing: Thing, sight: Sight) -> Generator[None, None, Approach]:
    if on_top := [each.ref for each in arm.eyes.in_view(sight) if each.on == thing.ref]:
        raise SightError(f"{on_top[0]} stands on {thing.ref}. Move that first.")
    grips = grips_for(arm, thing, sight)
    if not grips:
        raise SightError(f"{thing.describe()}. That is too wide for the jaws. It may be pushed, with push_object.")
    free = [grip for grip in grips if grip.crowding < CROWDED]
    if not free:
        raise SightError(f"There is no room for the fingers beside {thing.ref}. Move or push a neighbour away first.")
    above_m = max(each.shape.top for each in arm.eyes.things.standing())
    refusal = "It is out of reach from above, or too near a limit of the workspace."
    for grip in free[:6]:
        for approach in approaches(arm, grip, above_m):
            try:
                yield from arm.move_above(approach.hover, grip.open_m)
            except RefusedError as error:
                refusal = str(error)
                break
            return approach
    raise SightError(f"{thing.describe()}. {refusal}")


def _close_on(arm: "Arm", thing: Thing, approach: Approach) -> Generator[None, None, str | None]:
    """Gives what went wrong, if anything did."""
    try:
        yield from arm.move_to(*approach.tip)
    except BlockedError:
        return "The fingers came down on something."
    if arm.tip().z_m - approach.tip[2] > LANDED_M:
        return "The fingers came down on something."
    with suppress(BlockedError):
        yield from arm.grip(0)
    gap_m, wanted_m = arm.grasp.gap_m, approach.grip.width_m
    if not arm.holds():
        yield from arm.grip(approach.grip.open_m)
        return "The jaws closed on nothing."
    # A round thing that is gripped off its middle is squeezed out on the way.
    least = 0.7 if thing.shape.is_round else 0.45
    if wanted_m != RIM_M and not least * wanted_m < gap_m < 1.5 * wanted_m + 0.01:
        yield from arm.grip(approach.grip.open_m)
        return f"The jaws stopped {1000 * gap_m:.0f} mm apart, but {thing.ref} looks {1000 * wanted_m:.0f} mm wide."
    q = arm.guard.resting_pose
    position, frame = arm.model.pose(q)
    # The jaws have pushed it into their middle, along their own line only.
    moved = position + frame @ arm.drive.grasp_offset(gap_m) - approach.grip.middle
    shift = frame[:, 1] * (moved @ frame[:, 1])
    shape = thing.shape.moved(thing.shape.x + shift[0], thing.shape.y + shift[1], thing.shape.bottom)
    with arm.guard.lock:
        half = [side / 2 for side in (*shape.sides, shape.height)]
        arm.grasp.hold(q, shape.centre, shape.yaw, half, min(shape.bottom, arm.table_m))
    arm.eyes.things.hold(arm.eyes.things.put(dataclasses.replace(thing, missed=())), q.tolist())
    return None


def _put_back(arm: "Arm", thing: Thing, approach: Approach) -> Generator[None, None, str]:
    """It would fall on the way to any other place."""
    yield from arm.move_above(approach.hover)
    with suppress(BlockedError, RefusedError):
        yield from arm.move_to(*approach.tip)
    yield from arm.grip(approach.grip.open_m)
    arm.eyes.things.hold(None)
    arm.eyes.things.put(thing)
    yield from arm.move_to(*arm.model.pose(approach.hover)[0])
    return f"{thing.ref} was sliding out of the jaws, and was let go where it had stood."


def _advice(arm: "Arm", thing: Thing, sight: Sight) -> str:
    if again := arm.eyes.find_again(thing, sight):
        return f"{again.describe()}. Try again, or point at the middle of its top."
    return f"{thing.ref} is not seen where it was. Look for it, and point at it."
