"""An arm that Thea knows: its motions are planned, and a workspace binds every step. It needs the extra `arm`."""

from thea_robot.arm.arm import Arm
from thea_robot.arm.errors import BlockedError, RefusedError
from thea_robot.arm.eyes.eyes import Point, SightError
from thea_robot.arm.model import Tip

__all__ = ["Arm", "BlockedError", "Point", "RefusedError", "SightError", "Tip"]
