"""Your own Tools. The simulated arm and the real one both get them."""

from collections.abc import Iterator

from thea_robot import Robot
from thea_robot.arm import Arm


def extend(robot: Robot, arm: Arm) -> None:
    @robot.motion(hz=arm.hz)
    def nod() -> Iterator[None]:
        """Nod twice, to say yes."""
        for dz_m in (0.03, -0.03, 0.03, -0.03):
            yield from arm.move_by(dz_m=dz_m)
