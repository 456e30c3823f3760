"""The steps of the arm's motions, and their verdicts from its encoders."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from thea_robot.lerobot.arm import GRIPPER, Arm, BlockedError
from thea_robot.lerobot.settings import Joints
from thea_robot.verdicts import Request, Verdict

if TYPE_CHECKING:
    from thea_robot.lerobot.policy import Policy
    from thea_robot.lerobot.reach import Reach
    from thea_robot.lerobot.recorder import Recorder

AT_ANGLES = "The arm's joints are at the angles that were asked for."
AT_PLACE = "The gripper is at the position that was asked for."
AT_OPENING = "The gripper is as far open as was asked for, or has met resistance while closing."

SETTLE_SEC = 2
STILL_SEC = 0.2
STILL_WITHIN = 0.2
GRIPPER_TOLERANCE_PERCENT = 5

Steps = Iterator[str | None]


class Moves:
    def __init__(self, arm: Arm, cameras: dict[str, Any]) -> None:
        self.arm, self.cameras = arm, cameras
        self.reach: Reach | None = None
        self.recorder: Recorder | None = None
        self._target: Joints = {}
        self._blocked = ""

    def look(self) -> dict[str, Any]:
        return {name: camera.read_latest() for name, camera in self.cameras.items()}

    def go(self, target: Joints, speed_deg_per_sec: float) -> Steps:
        """In a straight line through the joints' space, so that all arrive together."""
        arm = self.arm
        self._target, self._blocked = {}, ""
        arm.check(target)
        yield from self._begin(first=True)
        while gaps := {
            joint: abs(target[joint] - arm.goal[joint]) for joint in target if target[joint] != arm.goal[joint]
        }:
            widest = max((gap for joint, gap in gaps.items() if joint != GRIPPER), default=1)
            self._step(target, {joint: speed_deg_per_sec * gap / widest for joint, gap in gaps.items()})
            yield None
        recent: list[Joints] = []
        window = math.ceil(STILL_SEC * arm.fps) + 1
        for _ in range(SETTLE_SEC * arm.fps):
            recent = [*recent, self._step({}, {})][-window:]
            if len(recent) == window and all(
                abs(recent[0][each] - recent[-1][each]) <= STILL_WITHIN for each in target
            ):
                break
            yield None
        self._target = target
        arm.finish()

    def follow(self, policy: "Policy", instruction: str, segment: int, seconds: float) -> Steps:
        arm = self.arm
        if segment == 1 or arm.halted:
            policy.reset()
        yield from self._begin(first=segment == 1)
        speeds = dict.fromkeys(arm.joints, arm.limits.speed_deg_per_sec)
        for _ in range(math.ceil(seconds * arm.fps)):
            frames = {name: self.cameras[name].read_latest() for name in policy.cameras.values()}
            self._step(policy.act(arm.present(), frames, instruction), speeds)
            yield None

    def judge(self, request: Request) -> Verdict | None:
        """The encoders cannot speak for a policy, or for a post-condition that the configuration has replaced."""
        if request.post_condition not in (AT_ANGLES, AT_PLACE, AT_OPENING):
            return None
        if not self._target:
            return Verdict("failure", self._blocked or "The motion was halted before its end.")
        if limp := self.arm.limp():
            return Verdict("failure", f"These motors have no torque: {', '.join(limp)}.")
        present, limits = self.arm.present(), self.arm.limits
        seen, holds = [], True
        for joint, wanted in self._target.items():
            off = present[joint] - wanted
            if joint == GRIPPER:
                resisted = ", so something resists it" if off > GRIPPER_TOLERANCE_PERCENT else ""
                seen.append(f"the gripper is {present[joint]:.0f}% open for {wanted:g}%{resisted}")
                holds &= off >= -GRIPPER_TOLERANCE_PERCENT
            else:
                seen.append(f"{joint} is at {present[joint]:.1f}° for {wanted:.1f}°")
                holds &= abs(off) <= limits.tolerance_deg
        if self.reach and request.post_condition == AT_PLACE:
            asked = [request.arguments[key] for key in ("x_m", "y_m", "z_m")]
            off_m = math.dist(self.reach.place_of(present)[:3], asked)
            seen.insert(0, f"the gripper is {off_m * 1000:.0f} mm from that position")
            holds &= off_m <= limits.tolerance_m
        return Verdict("success" if holds else "failure", f"By the encoders, {'; '.join(seen)}.")

    def _begin(self, *, first: bool) -> Steps:
        if self.recorder and first:
            self.recorder.begin()
            # That took a while, and a halt may have come.
            yield None
        self.arm.begin()

    def _step(self, target: Joints, speeds: Joints) -> Joints:
        try:
            present = self.arm.step(target, speeds)
        except BlockedError as error:
            self._blocked = f"{error}."
            raise
        if self.recorder:
            self.recorder.add(present, self.arm.goal)
        return present
