"""The poses at which the arm shows itself. Poses near the table alone would leave the camera's distance open."""

import math
from collections.abc import Generator
from typing import TYPE_CHECKING, NamedTuple

from thea_robot.arm.errors import RefusedError
from thea_robot.arm.model import Array, Model, wrapped

if TYPE_CHECKING:
    from thea_robot.arm.arm import Arm


class Station(NamedTuple):
    """`out` and `up` are shares of the arm's span. `turn_deg` turns the jaws from the bearing."""

    bearing_deg: float
    out: float
    up: float
    pitch_deg: float
    turn_deg: float

    def place(self, model: Model, table_m: float) -> Array:
        return model.over_table(math.radians(self.bearing_deg), self.out, table_m + self.up * model.span_m)


FIRST = [
    Station(*each)
    for each in (
        (-40, 0.45, 0.17, -75, 0),
        (-35, 0.60, 0.28, -45, 30),
        (-22, 0.62, 0.16, -60, 60),
        (-20, 0.42, 0.26, -65, 30),
        (-8, 0.36, 0.16, -85, 0),
        (-5, 0.55, 0.36, -40, -30),
        (5, 0.64, 0.17, -60, -60),
        (10, 0.48, 0.18, -75, -30),
        (20, 0.40, 0.28, -65, 0),
        (25, 0.60, 0.32, -40, 30),
        (35, 0.58, 0.16, -65, 50),
        (42, 0.40, 0.17, -80, 10),
    )
]
# Those that the camera turns out to see. They are turned as for a grasp.
SECOND = [
    Station(*each)
    for each in (
        (55, 0.50, 0.16, -80, -20),
        (30, 0.48, 0.15, -88, -55),
        (18, 0.56, 0.15, -75, -15),
        (15, 0.34, 0.15, -88, 25),
        (0, 0.46, 0.15, -88, 55),
        (-12, 0.55, 0.15, -75, 10),
        (-28, 0.35, 0.15, -88, -25),
        (-32, 0.52, 0.15, -80, -55),
        (-55, 0.48, 0.16, -80, -20),
    )
]
# A camera on the wrist must see the same marks again, from turns about every axis.
ON_WRIST = [
    Station(*each)
    for each in (
        (-22, 0.42, 0.22, -75, 0),
        (-15, 0.50, 0.17, -80, 35),
        (-10, 0.36, 0.30, -60, 20),
        (-8, 0.45, 0.26, -70, -20),
        (0, 0.38, 0.18, -85, -50),
        (0, 0.50, 0.30, -55, -20),
        (0, 0.33, 0.26, -70, 0),
        (5, 0.46, 0.15, -88, 20),
        (10, 0.40, 0.32, -58, 0),
        (12, 0.45, 0.22, -75, 45),
        (18, 0.36, 0.22, -78, 10),
        (24, 0.46, 0.24, -70, -25),
    )
]


def visit(arm: "Arm", station: Station) -> Generator[None, None, bool]:
    """False for a pose that is out of reach or outside the workspace."""
    x_m, y_m, z_m = station.place(arm.model, arm.table_m)
    yaw_deg = math.degrees(wrapped(math.radians(station.bearing_deg + station.turn_deg)))
    for pitch_deg in (station.pitch_deg, station.pitch_deg + 15):
        try:
            yield from arm.move_to(x_m, y_m, z_m, pitch_deg, yaw_deg)
        except RefusedError:
            continue
        return True
    return False
