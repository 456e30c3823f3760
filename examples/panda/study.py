"""The Panda for a study: a seed places the cube, and two policies pick it up."""

import random
import sys
from collections.abc import Iterator

import panda
from PIL import Image
from thea_robot import Robot

USUAL_PLACE = (0.5, 0.0)
chosen = {"policy": ""}

robot = Robot("panda")
robot.halt(panda.stop)
robot.positions(panda.joints)
robot.evaluate(lambda request: panda.holds_cube())


@robot.reset
def reset(seed: int, policy: str) -> None:
    chosen["policy"] = policy
    draw = random.Random(seed)
    panda.start_again(*(usual + draw.uniform(-0.05, 0.05) for usual in USUAL_PLACE))


@robot.motion(post_condition="The gripper holds the cube above the table.", hz=30)
def pick_cube() -> Iterator[None]:
    """Pick up the cube."""
    x, y = panda.cube_at()[:2] if chosen["policy"] == "look-first" else USUAL_PLACE
    yield from panda.move_fingers(0.08)
    yield from panda.move_hand(x, y, 0.175)
    yield from panda.move_hand(x, y, 0.025)
    yield from panda.move_fingers(0)
    yield from panda.move_hand(x, y, 0.225)
    # What a person beside a real arm would see.
    if "--no-score" in sys.argv:
        Image.fromarray(panda.picture()).save("scene.png")


if "--no-score" not in sys.argv:
    robot.score(panda.holds_cube)
robot.serve()
