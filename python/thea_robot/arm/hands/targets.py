"""From a ref or a point to a thing that has just been seen, by a camera that can be trusted."""

from collections.abc import Generator
from typing import TYPE_CHECKING

from thea_robot.arm.calibration.bump import LATENCY_SEC, require_unmoved
from thea_robot.arm.eyes.eyes import Point, SightError
from thea_robot.arm.eyes.sight import Sight
from thea_robot.arm.eyes.silhouette import outline
from thea_robot.arm.eyes.things import Thing
from thea_robot.arm.hands.park import park
from thea_robot.arm.model import Array

if TYPE_CHECKING:
    from thea_robot.arm.arm import Arm

Target = Point | str


def named(arm: "Arm", target: Target, *, outer: bool = False) -> Thing | None:
    """None for a point on the bare table."""
    eyes = arm.eyes
    if isinstance(target, Point):
        found = eyes.locate(target, eyes.sight_for(target), outer=outer)
        eyes.meant = found.ref if found else None
        return found
    if thing := eyes.things.get(target):
        return thing
    known = ", ".join(each.ref for each in eyes.things.standing()) or "none"
    raise SightError(
        f"No object has that ref. Point at it in a picture instead, as in front:223,101. The known ones are: {known}."
    )


def look_at(arm: "Arm", name: str, focus: list[Array]) -> Generator[None, None, Sight]:
    yield from park(arm, name, focus)
    yield from arm.wait(LATENCY_SEC)
    return arm.eyes.look(name)


def seen_now(arm: "Arm", thing: Thing) -> Generator[None, None, tuple[Thing, Sight]]:
    """It moves only if the camera is in doubt, or the arm is in the way."""
    eyes, name = arm.eyes, thing.camera
    sight = eyes.look(name)
    has_moved = False
    if not arm.grasp.held:
        has_moved = yield from require_unmoved(arm, sight)
        eyes.doubted.discard(name)
    place = outline(sight.view, thing.shape.points())
    if has_moved or not sight.view.shows(thing.shape.centre) or sight.edges[place].any():
        sight = yield from look_at(arm, name, [thing.shape.centre])
    if again := eyes.find_again(thing, sight):
        return again, sight
    if sight.shows(thing.shape, thing.palette, [each.shape for each in eyes.things.standing(but=thing)]) is False:
        eyes.things.forget(thing)
        raise SightError(f"{thing.ref} is no longer where it was. If you see it elsewhere, point at it there.")
    raise SightError(f"{thing.ref} cannot be made out where it was. It may be hidden. If you see it, point at it.")
