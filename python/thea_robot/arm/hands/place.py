"""Sets the thing that is held on, in or beside another, or on the table, and judges that by a look."""

import dataclasses
import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from thea_robot.arm.errors import RefusedError
from thea_robot.arm.eyes.eyes import Point, SightError, TablePlace
from thea_robot.arm.eyes.shape import Shape
from thea_robot.arm.eyes.sight import Sight
from thea_robot.arm.eyes.silhouette import outline
from thea_robot.arm.eyes.things import CONTAINERS, Thing, kind_of
from thea_robot.arm.hands.arrival import arrived_near
from thea_robot.arm.hands.grasps import HOVER_M, SIDE_M
from thea_robot.arm.hands.outcome import Outcome
from thea_robot.arm.hands.targets import Target, look_at, named, seen_now
from thea_robot.arm.ik import aims_for, solve
from thea_robot.arm.model import UP, Array, wrapped
from thea_robot.arm.planner import Planner
from thea_robot.arm.touch import lower_until_touch

if TYPE_CHECKING:
    from thea_robot.arm.arm import Arm

Relation = Literal["on", "in", "beside"]

BESIDE_M = 0.03
# The last of the way down is felt for, since one picture gives a height only roughly.
FEEL_M = 0.02
TILTS_DEG = (0, 10, 20, 30, -10)


@dataclass(frozen=True)
class Spot:
    """Where the middle of the thing's underside should end, and where it is let go."""

    rest: Array
    release_m: float
    # How far off it may come to lie.
    within_m: float
    words: str
    on: Thing | None = None
    inside: Thing | None = None
    # In a bowl: the top of what it already holds.
    pile_m: float | None = None


def place(arm: "Arm", destination: Target | TablePlace, relation: Relation | None) -> Generator[None, None, Outcome]:
    eyes = arm.eyes
    arm.guard.sync()
    if not arm.holds():
        eyes.things.hold(None)
        raise SightError("The gripper holds nothing. If it did, that has been dropped: look for it.")
    held, is_sure = eyes.things.held, eyes.things.is_held_sure
    other = None if isinstance(destination, TablePlace) else named(arm, destination, outer=relation in (None, "in"))
    if (
        not other
        and isinstance(destination, Point)
        and (relation == "in" or kind_of(destination.label or "") in CONTAINERS)
    ):
        raise SightError("Nothing stands out from the table at that point. Point at the middle of the container.")
    if other and held and other.ref == held.ref:
        raise SightError(f"{held.ref} is in the gripper. Name where it should go.")
    if other:
        other, before = yield from seen_now(arm, other)
        spots = _spots_at(arm, other, relation, before)
    else:
        before, spots = _on_table(arm, destination)
    spot, hover = yield from _hover_over(arm, spots)
    is_held = yield from _lower(arm, spot, is_measured=before.points is not None)
    corners = arm.guard.clearance.sample(arm.guard.resting_pose).corners[-1]
    yield from arm.grip(min(arm.drive.gap_of(1), arm.grasp.gap_m + 1.5 * SIDE_M))
    eyes.things.hold(None)
    yield from arm.move_to(*arm.model.pose(hover)[0])
    after = yield from look_at(arm, before.frame.camera, [spot.rest])
    name = held.ref if held else "It"
    slipped = Outcome(False, f"{name} slipped out of the jaws before it was set down. Look for it, and point at it.")
    if not is_held and not (held and spot.inside):
        return slipped
    if not held:
        return Outcome(None, f"It was let go {spot.words}. It was never located, so the camera cannot look for it.")
    side = corners[4] - corners[0]
    turned = dataclasses.replace(held.shape, yaw=math.atan2(side[1], side[0]))
    outcome = _judge(arm, dataclasses.replace(held, shape=turned.moved(*spot.rest)), spot, before, after)
    if is_held and outcome.is_done and not is_sure and after.shows(held.shape, held.palette, []) is not False:
        return Outcome(None, f"Something is now {spot.words}, but {name} was not seen to leave its old place.")
    if is_held:
        return outcome
    # One picture cannot tell what has fallen into a bowl from what has fallen just behind it.
    return Outcome(None, f"{name} slipped out of the jaws, and may be {spot.words}.") if outcome else slipped


def _on_table(arm: "Arm", destination: Target | TablePlace) -> tuple[Sight, list[Spot]]:
    """Nobody may have looked at a place that is given by its numbers, so it must be seen to be bare."""
    eyes, held = arm.eyes, arm.eyes.things.held
    if isinstance(destination, Point):
        sight = eyes.look(destination.camera)
        rest = eyes.sight_for(destination).view.at_height(np.array([destination.u, destination.v]), arm.table_m)
        eyes.meant = TablePlace(x_m=round(rest[0], 3), y_m=round(rest[1], 3))
    else:
        assert isinstance(destination, TablePlace)
        sight = eyes.look(held.camera if held else next(iter(eyes.cameras)))
        rest = np.array([destination.x_m, destination.y_m, arm.table_m])
        across_m = 2 * held.shape.radius if held else BESIDE_M
        room = outline(sight.view, Shape(rest[0], rest[1], rest[2], across_m, across_m, 0, 0, is_round=True).points())
        if room.any() and sight.things[room].mean() > 0.3:
            raise SightError("Something stands at that place, or hides it. Point at a free place instead.")
    return sight, [Spot(rest, arm.table_m, 0.025, "on the table, where it was sent")]


def _spots_at(arm: "Arm", other: Thing, relation: Relation | None, sight: Sight) -> list[Spot]:
    assert arm.grasp.held
    shape, radius = other.shape, math.hypot(*arm.grasp.held.half_size[:2])
    if relation == "beside":
        spots = []
        for heading in np.linspace(0, math.tau, 12, endpoint=False):
            out_m = shape.across(heading) / 2 + radius + BESIDE_M
            x, y = shape.x + out_m * math.cos(heading), shape.y + out_m * math.sin(heading)
            across_m = 2 * radius + BESIDE_M
            room = outline(sight.view, Shape(x, y, arm.table_m, across_m, across_m, 0, 0, is_round=True).points())
            rest = np.array([x, y, arm.table_m])
            if sight.view.shows(rest, 10) and (sight.things | sight.arm)[room].mean() < 0.05:
                spots.append(Spot(rest, arm.table_m, 0.025, f"beside {other.ref}"))
        if not spots:
            raise SightError(f"No bare table is seen beside {other.ref}. Point at a free place instead.")
        middle = arm.model.over_table(0, 0.45, arm.table_m)
        return sorted(spots, key=lambda each: float(np.linalg.norm(each.rest - middle)))
    if relation != "in" and not other.is_container:
        if above := [each.ref for each in arm.eyes.in_view(sight) if each.on == other.ref]:
            raise SightError(f"{above[0]} already stands on {other.ref}. Put it on that one, or elsewhere.")
        rest = np.array([shape.x, shape.y, shape.top])
        return [Spot(rest, shape.top, min(shape.sides) / 2, f"on {other.ref}", on=other)]
    if other.is_hollow is False or (not other.is_container and min(shape.sides) < 2 * radius):
        raise SightError(f"{other.ref} has no hollow for it that the camera can see. Put it on that, or elsewhere.")
    contents = [each.shape for each in arm.eyes.things.standing() if each.inside == other.ref]
    room_m = min(shape.sides) / 2 - radius
    # The fingers go in only where there is room to open them.
    release_m = max(shape.bottom + 0.015, shape.top - 0.015) if room_m > 0.02 else shape.top + 0.003
    release_m = max(release_m, *(each.top + 0.005 for each in contents)) if contents else release_m
    # Off the middle, which leaves room for the next.
    ring = [
        0.55 * max(0, room_m) * np.array([math.cos(each), math.sin(each)])
        for each in np.linspace(0, math.tau, 8, endpoint=False)
    ]
    rests = [np.array([shape.x + off[0], shape.y + off[1], shape.bottom + 0.005]) for off in ring]
    # The far side of a bowl is the one that a camera sees into.
    rests.sort(
        key=lambda rest: (
            -min(
                (float(each.distance_to(rest)) for each in contents),
                default=float(np.linalg.norm(rest - sight.view.position)),
            )
        )
    )
    pile_m = max([shape.bottom, *(each.top for each in contents)])
    return [
        Spot(rest, release_m, min(shape.sides) / 2, f"in {other.ref}", inside=other, pile_m=pile_m)
        for rest in rests[:4]
    ]


def _hover_over(arm: "Arm", spots: list[Spot]) -> Generator[None, None, tuple[Spot, Array]]:
    refusal = "That place is out of reach from above, or too near a limit of the workspace."
    for spot in spots:
        for hover in _hovers(arm, spot):
            try:
                yield from arm.move_above(hover)
            except RefusedError as error:
                refusal = str(error)
                break
            return spot, hover
    raise SightError(f"{refusal} The gripper still holds its object.")


def _hovers(arm: "Arm", spot: Spot) -> Iterator[Array]:
    """Joints that hold the thing over the spot, as level as when it was picked up if the arm can."""
    model, clearance = arm.model, arm.guard.clearance
    level = np.array(arm.eyes.things.held_at or arm.guard.goal)
    pitch = math.radians(model.tip(level).pitch_deg)
    tops = [spot.release_m, *([spot.inside.shape.top] if spot.inside else [])]
    planner = Planner(clearance, level)
    for tilt, rise_m in ((tilt, rise) for tilt in np.radians(TILTS_DEG) for rise in (HOVER_M, FEEL_M + 0.005)):
        wanted = np.array([*spot.rest[:2], max(tops) + rise_m])
        for aim in aims_for(model, level, wanted + 0.015 * UP, pitch + tilt, _aligned(arm, spot, level))[:3]:
            for q in planner.ends(aim, seeds=4, inside=False)[:1]:
                for _ in range(3):
                    corners = clearance.sample(q).corners[-1]
                    off = wanted - [*corners.mean(axis=0)[:2], corners[:, 2].min()]
                    q, reached = solve(model, aim.at(model.pose(q)[0] + off), q)
                low = solve(model, aim.at(model.pose(q)[0] - [0, 0, wanted[2] - spot.release_m - 0.005]), q)
                if reached and low[1] and not any(clearance.depth_m(clearance.sample(each)) for each in (q, low[0])):
                    yield q


def _aligned(arm: "Arm", spot: Spot, level: Array) -> float | None:
    """The yaw that sets a box square on another. An arm with five joints would tilt it by that."""
    held = arm.eyes.things.held
    if not (held and spot.on) or len(level) < 6 or held.shape.is_round or spot.on.shape.is_round:
        return None
    return math.radians(arm.model.tip(level).yaw_deg) + wrapped(spot.on.shape.yaw - held.shape.yaw, math.pi / 2)


def _lower(arm: "Arm", spot: Spot, *, is_measured: bool) -> Generator[None, None, bool]:
    """Gives whether the thing is still held."""
    if not arm.holds():
        return False
    above_m = float(arm.guard.clearance.sample(arm.guard.goal).corners[-1, :, 2].min()) - spot.release_m
    if above_m > FEEL_M + 0.002:
        yield from arm.move_by(dz_m=FEEL_M - above_m)
    short_m = -0.01 if spot.on and not is_measured else 0.001
    yield from lower_until_touch(arm.guard, min(above_m, FEEL_M) - short_m)
    yield from arm.wait(0.2)
    return arm.holds()


def _judge(arm: "Arm", thing: Thing, spot: Spot, before: Sight, after: Sight) -> Outcome:
    things = arm.eyes.things
    # The arm, or anything else, may have nudged it since.
    container = spot.inside and arm.eyes.find_again(spot.inside, after)
    centre = (container or spot.inside).shape.centre if spot.inside else spot.rest
    if spot.inside:
        # Its size and its colours were measured better without this thing in it.
        shape = spot.inside.shape.moved(centre[0], centre[1], spot.inside.shape.bottom)
        things.put(dataclasses.replace(spot.inside, shape=shape))
    found = arrived_near(thing, before, after, highest_m=spot.pile_m)
    rests = {"on": spot.on.ref if spot.on else None, "inside": spot.inside.ref if spot.inside else None}
    if found is None:
        things.put(dataclasses.replace(thing, doubt_m=0.01, on=rests["on"], inside=rests["inside"]))
        return Outcome(None, f"{thing.ref} was let go {spot.words}, but the camera does not make it out there.")
    off_m = float(np.linalg.norm(found[:2] - centre[:2]))
    is_level = (
        after.points is None
        or spot.inside is not None
        or abs(found[2] - thing.shape.top) < 0.4 * thing.shape.height + 0.004
    )
    if off_m > spot.within_m or not is_level:
        things.forget(thing)
        return Outcome(
            False, f"{thing.ref} was let go {spot.words}, but is now seen elsewhere. Point at it, and pick it up again."
        )
    support = spot.on or spot.inside
    if support and after.shows(support.shape, support.palette, [thing.shape] if spot.on else []) is False:
        things.forget(thing)
        return Outcome(False, f"{support.ref} is no longer where {thing.ref} was let go. Look again.")
    if spot.inside and not container:
        things.put(dataclasses.replace(thing, doubt_m=0.01, inside=spot.inside.ref))
        return Outcome(None, f"{thing.ref} is seen where it was let go, but {spot.inside.ref} may have shifted.")
    shape = thing.shape if spot.on else thing.shape.moved(found[0], found[1], found[2] - thing.shape.height)
    things.put(dataclasses.replace(thing, shape=shape, doubt_m=0, on=rests["on"], inside=rests["inside"]))
    return Outcome(True, f"The jaws held {thing.ref} until they opened, and the camera sees it {spot.words}.")
