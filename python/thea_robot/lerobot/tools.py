"""The Tools that a LeRobot arm has beside those of every arm."""

import math
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from thea_robot import Robot
from thea_robot.arm import Arm
from thea_robot.lerobot.errors import ArmError
from thea_robot.lerobot.policies import Policy
from thea_robot.lerobot.policies.settings import PolicySettings
from thea_robot.lerobot.servos import GRIPPER, Servos


def add_release(robot: Robot, servos: Servos) -> None:
    @robot.motion(by_hand=True)
    def release_torque() -> None:
        """Turn every motor off. A raised arm falls, so hold it first."""
        servos.release()


def add_policy(robot: Robot, arm: Arm, servos: Servos, name: str, settings: PolicySettings, policy: Policy) -> None:
    def run(
        segment: int, instruction: Annotated[str, Field(description="What to do, in a sentence.")] = ""
    ) -> Iterator[None]:
        if segment == 1 or servos.halted:
            policy.reset()
        # A step on which a server has yet to answer does not count. The policy has its own deadline for that.
        left = math.ceil(settings.segment_sec * arm.hz)
        while left:
            frames = {camera: arm.eyes.cameras[camera].read() for camera in policy.cameras.values()}
            if action := policy.act(servos.present(), frames, instruction or settings.description):
                gap_m = arm.drive.gap_of(action.pop(GRIPPER) / 100)
                arm.send({joint: math.radians(degrees) for joint, degrees in action.items()}, gap_m, slide=True)
                left -= 1
            yield

    run.__name__, run.__doc__ = name, settings.description
    try:
        robot.motion(post_condition=settings.post_condition, segments=settings.segments, hz=arm.hz)(run)
    except ValueError as error:
        raise ArmError(f"robot.lerobot.policies.{name}: {error}") from None
