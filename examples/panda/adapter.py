from collections.abc import Iterator

import panda
from thea_robot import Robot

robot = Robot("panda")
robot.halt(panda.stop)
robot.positions(panda.joints)
robot.observe(lambda: (f"The cube is at {panda.cube_at()}.", panda.picture()))
robot.evaluate(lambda request: panda.holds_cube())


@robot.motion(post_condition="The gripper holds the cube above the table.", hz=30)
def pick_cube() -> Iterator[None]:
    """Pick up the cube."""
    x, y, z = panda.cube_at()
    yield from panda.move_fingers(0.08)
    yield from panda.move_hand(x, y, z + 0.15)
    yield from panda.move_hand(x, y, z)
    yield from panda.move_fingers(0)
    yield from panda.move_hand(x, y, z + 0.2)


robot.serve()
