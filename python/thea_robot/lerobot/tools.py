"""The arm's Tools and senses, as the model reads them."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from thea_robot import NothingMovedError, Robot
from thea_robot.lerobot.arm import GRIPPER
from thea_robot.lerobot.moves import AT_ANGLES, AT_OPENING, AT_PLACE, Moves, Steps
from thea_robot.lerobot.settings import ArmError, Joints, PolicySettings

if TYPE_CHECKING:
    from thea_robot.lerobot.policy import Policy

SLOWEST_DEG_PER_SEC = 1


def add_moves(robot: Robot, moves: Moves, poses: dict[str, Joints]) -> None:
    arm, reach = moves.arm, moves.reach
    fastest = arm.limits.speed_deg_per_sec
    speed = Field(ge=SLOWEST_DEG_PER_SEC, le=fastest, description="Of the joint that has furthest to go.")

    def within(joint: str) -> Any:
        return Field(ge=arm.ranges[joint][0], le=arm.ranges[joint][1])

    @robot.motion(post_condition=AT_ANGLES, hz=arm.fps)
    def move_joints(
        shoulder_pan: Annotated[float | None, within("shoulder_pan")] = None,
        shoulder_lift: Annotated[float | None, within("shoulder_lift")] = None,
        elbow_flex: Annotated[float | None, within("elbow_flex")] = None,
        wrist_flex: Annotated[float | None, within("wrist_flex")] = None,
        wrist_roll: Annotated[float | None, within("wrist_roll")] = None,
        speed_deg_per_sec: Annotated[float, speed] = fastest,
    ) -> Steps:
        """Move joints to angles in degrees. The others stay. Nothing checks the path for collisions."""
        angles = (shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll)
        target = {joint: angle for joint, angle in zip(arm.body, angles, strict=True) if angle is not None}
        if not target:
            raise NothingMovedError("Give the angle of at least one joint.")
        return moves.go(target, speed_deg_per_sec)

    @robot.motion(post_condition=AT_OPENING, hz=arm.fps)
    def set_gripper(percent_open: Annotated[float, within(GRIPPER)]) -> Steps:
        """Open or close the gripper. To grip, close it fully: it stops on the object, and keeps squeezing."""
        return moves.go({GRIPPER: percent_open}, fastest)

    @robot.motion(by_hand=True)
    def release_torque() -> None:
        """Turn every motor off. A raised arm falls, so hold it first."""
        arm.release()

    for name, pose in poses.items():
        try:
            arm.check(pose)
        except ValueError as error:
            raise ArmError(f"robot.lerobot.poses.{name}: {error}.") from None
    if poses:

        @robot.motion(post_condition=AT_ANGLES, hz=arm.fps)
        def move_to_pose(
            name: Annotated[str, Field(json_schema_extra={"enum": [*poses]})],
            speed_deg_per_sec: Annotated[float, speed] = fastest,
        ) -> Steps:
            """Move the arm to a named pose."""
            return moves.go(poses[name], speed_deg_per_sec)

    if reach:

        @robot.motion(post_condition=AT_PLACE, hz=arm.fps)
        def move_gripper_to(
            x_m: float,
            y_m: float,
            z_m: float,
            pitch_deg: Annotated[float | None, Field(ge=-120, le=90, description="-90 points down, 0 outward.")] = None,
            speed_deg_per_sec: Annotated[float, speed] = fastest,
        ) -> Steps:
            """Move the gripper's tip to a position: x ahead of the arm's base, y to its left, z up.

            The path is an arc that nothing checks for collisions, so come from above, in short moves.
            """
            target = reach.angles_for((x_m, y_m, z_m), pitch_deg)
            if target is None:
                raise NothingMovedError("The arm cannot reach that within its limits. Try nearer, or omit pitch_deg.")
            return moves.go(target, speed_deg_per_sec)


def add_policy(robot: Robot, moves: Moves, name: str, settings: PolicySettings, policy: "Policy") -> None:
    def run(segment: int, instruction: Annotated[str, Field(description="What to do, in a sentence.")] = "") -> Steps:
        return moves.follow(policy, instruction or settings.description, segment, settings.segment_sec)

    run.__name__, run.__doc__ = name, settings.description
    try:
        robot.motion(post_condition=settings.post_condition, segments=settings.segments, hz=moves.arm.fps)(run)
    except ValueError as error:
        raise ArmError(f"robot.lerobot.policies.{name}: {error}") from None


def add_senses(robot: Robot, moves: Moves) -> None:
    arm = moves.arm
    robot.halt(arm.halt)
    robot.positions(arm.radians)
    robot.evaluate(moves.judge)

    @robot.observe
    def observe() -> tuple[str, dict[str, object]]:
        present = arm.present()
        angles = ", ".join(f"{joint} {present[joint]:.1f}" for joint in arm.body)
        lines = [f"Joints in degrees: {angles}.", f"The gripper is {present[GRIPPER]:.0f}% open."]
        if moves.reach:
            lines.append(
                "Its tip is at x {:.3f} m, y {:.3f} m, z {:.3f} m, pitch {:.0f}°.".format(
                    *moves.reach.place_of(present)
                )
            )
        if limp := arm.limp():
            lines.append(f"Until the next motion, these have no torque: {', '.join(limp)}.")
        seen: dict[str, object] = {}
        for name, camera in moves.cameras.items():
            with suppress(RuntimeError, OSError):
                seen[name] = camera.read_latest()
        missing = [name for name in moves.cameras if name not in seen]
        return " ".join(lines), {**seen, **({"missing": missing} if missing else {})}
