"""The arm's Tools, as the model reads them."""

import inspect
import math
import re
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from thea_robot.arm.arm import Arm, Steps
from thea_robot.arm.poses import NAME
from thea_robot.run import NothingMovedError

if TYPE_CHECKING:
    from thea_robot.robot import Robot

AT_ANGLES = "The arm's joints are at the angles that were asked for."
AT_PLACE = "The gripper is at the position that was asked for."
AT_OPENING = "The gripper is as far open as was asked for, or has met resistance while closing."

SLOWEST_DEG_PER_SEC = 1
PITCH = Field(ge=-120, le=90, description="-90 points down, 0 is level. Left out, it is kept.")
YAW = Field(ge=-180, le=180, description="About the vertical. At 0 the jaws open along y, and at 90 along x.")
Side = Annotated[float, Field(gt=0, le=2)]
SIZE = Field(
    min_length=3,
    max_length=3,
    description="Of what it closes on, along x, y and z. Left out, that is taken to reach down to the table.",
)


def add_tools(robot: "Robot", arm: Arm) -> None:
    fastest = arm.drive.tuning.speed_deg_per_sec
    speed = Field(ge=SLOWEST_DEG_PER_SEC, le=fastest, description="Of the fastest joint.")

    @robot.motion(post_condition=AT_PLACE, hz=arm.hz)
    def move_gripper_to(
        x_m: float,
        y_m: float,
        z_m: float,
        pitch_deg: Annotated[float | None, PITCH] = None,
        yaw_deg: Annotated[float | None, YAW] = None,
        speed_deg_per_sec: Annotated[float, speed] = fastest,
    ) -> Steps:
        """Move the gripper's tip to a position: x ahead of the arm's base, y to its left, z up.

        It goes straight where it can. It avoids the floor and the keep-out boxes, but knows of nothing else, so come
        down on things from above.
        """
        return arm.move_to(x_m, y_m, z_m, pitch_deg, yaw_deg, speed_deg_per_sec=speed_deg_per_sec)

    @robot.motion(post_condition=AT_PLACE, hz=arm.hz)
    def move_gripper_by(
        dx_m: float = 0, dy_m: float = 0, dz_m: float = 0, speed_deg_per_sec: Annotated[float, speed] = fastest
    ) -> Steps:
        """Move the gripper's tip from where it is, along the same axes as move_gripper_to."""
        if not (dx_m or dy_m or dz_m):
            raise NothingMovedError("Give at least one distance that is not 0.")
        return arm.move_by(dx_m, dy_m, dz_m, speed_deg_per_sec=speed_deg_per_sec)

    if arm.drive.knows_links:
        robot.motion(post_condition=AT_ANGLES, hz=arm.hz)(_move_joints(arm, Annotated[float, speed]))

    if arm.drive.jaws:
        least, most = arm.drive.tuning.percent_open

        @robot.motion(post_condition=AT_OPENING, hz=arm.hz)
        def set_gripper(
            percent_open: Annotated[float, Field(ge=least, le=most)],
            object_size_m: Annotated[list[Side] | None, SIZE] = None,
        ) -> Steps:
            """Open or close the gripper. To grip, close it fully: it stops on the object, and says if it holds one."""
            size_m = (object_size_m[0], object_size_m[1], object_size_m[2]) if object_size_m else None
            return arm.grip(arm.drive.gap_of(percent_open / 100), size_m)

    @robot.motion(post_condition=AT_ANGLES, hz=arm.hz)
    def move_to_pose(name: str, speed_deg_per_sec: Annotated[float, speed] = fastest) -> Steps:
        """Move the arm to a named pose. The Observation lists them."""
        return arm.move_to_pose(name, speed_deg_per_sec=speed_deg_per_sec)

    @robot.read
    def save_pose(name: Annotated[str, Field(pattern=NAME)], replace: bool = False) -> dict[str, object]:
        """Give the arm's present pose a name, for move_to_pose. It lasts."""
        try:
            arm.poses.save(name, arm.joints(), replace=replace)
        except ValueError as error:
            return {"success": False, "reason": str(error)}
        return {"saved": name}


def _move_joints(arm: Arm, speed: Any) -> Any:
    """It has an argument for each joint."""
    model = arm.model
    arguments = [re.sub(r"\W|^(?=\d)", "_", name) for name in model.names]
    units = [180 / math.pi if turns else 1 for turns in model.turns]

    def move_joints(speed_deg_per_sec: float, **given: float | None) -> Steps:
        named = zip(model.names, (given[argument] for argument in arguments), units, strict=True)
        target = {name: value / unit for name, value, unit in named if value is not None}
        if not target:
            raise NothingMovedError("Give the angle of at least one joint.")
        return arm.move_joints(target, speed_deg_per_sec=speed_deg_per_sec)

    def parameter(name: str, annotation: Any, default: object) -> inspect.Parameter:
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)

    parameters = [
        parameter(name, Annotated[float | None, Field(ge=round(least * unit, 2), le=round(most * unit, 2))], None)
        for name, least, most, unit in zip(arguments, model.lower.tolist(), model.upper.tolist(), units, strict=True)
    ]
    parameters.append(parameter("speed_deg_per_sec", speed, arm.drive.tuning.speed_deg_per_sec))
    tool: Any = move_joints
    tool.__signature__ = inspect.Signature(parameters)
    sliding = "" if model.turns.all() else ", or for one that slides to metres"
    tool.__doc__ = f"Move joints to angles in degrees{sliding}. The others end where they are."
    return tool
