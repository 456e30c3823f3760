"""The only code that writes to the motors. Joints are in degrees, and the gripper in percent open."""

import math
from typing import Any

from thea_robot.lerobot.bus import RETRIES, Bus
from thea_robot.lerobot.settings import ArmError, Joints, Limits

GRIPPER = "gripper"
GRIPPER_PERCENT_PER_SEC = 100
DEGREES_PER_TICK = 360 / 4095
READ_BACK_TICKS = 2


class BlockedError(Exception):
    pass


class Arm:
    def __init__(self, follower: Any, bus: Bus, limits: Limits, fps: int) -> None:
        self._follower, self._bus, self.limits, self.fps = follower, bus, limits, fps
        self.joints: list[str] = list(follower.bus.motors)
        self.body = [joint for joint in self.joints if joint != GRIPPER]
        self.half_span = {
            joint: (each.range_max - each.range_min) / 2 * DEGREES_PER_TICK
            for joint, each in follower.calibration.items()
        }
        self.ranges = {joint: self._range_of(joint) for joint in self.joints}
        self.goal: Joints = {}
        self.has_moved = False
        # The joints whose goal the latest motion has not touched.
        self._spared: set[str] = set()
        # From a halt until the next motion begins. A step that was already on its way is then dropped.
        self.halted = False
        # What a halt sends, in ticks. Taking the present pose each time would let a loaded arm sag step by step.
        self._held = bus.read("Goal_Position", ticks=True) if self._is_at(bus.read("Goal_Position")) else None

    def present(self) -> Joints:
        return self._bus.read("Present_Position")

    def radians(self) -> Joints:
        """Raw, since LeRobot clips the gripper's reading, and in the unit that Thea's default stillness suits."""
        ticks = self._bus.read("Present_Position", ticks=True)
        middle = {joint: (each.range_min + each.range_max) / 2 for joint, each in self._follower.calibration.items()}
        return {
            f"{joint}_rad": math.radians((tick - middle[joint]) * DEGREES_PER_TICK) for joint, tick in ticks.items()
        }

    def limp(self) -> list[str]:
        return [joint for joint, powered in self._bus.read("Torque_Enable").items() if not powered]

    def begin(self) -> None:
        with self._bus.held() as motors:
            if limp := self.limp():
                # A motor that gets its torque goes straight to whatever goal it last had.
                ticks = self._bus.read("Present_Position", ticks=True)
                self._bus.write_goal({joint: ticks[joint] for joint in limp}, ticks=True)
                if limp == self.joints:
                    self._follower.configure()
                else:
                    motors.enable_torque(limp, num_retry=RETRIES)
            self.goal, present = self._bus.read("Goal_Position"), self.present()
            self._spared = set(self.body)
            if not self._is_at(self.goal):
                self._spared.clear()
                self.goal |= {joint: present[joint] for joint in self.body}
            self.halted, self.has_moved, self._held = False, True, None

    def step(self, target: Joints, speeds: Joints) -> Joints:
        """Moves the goal one step towards a target that is in range, and returns where the arm was."""
        self.check(target)
        with self._bus.held():
            present = self.present()
            for joint in self.body:
                if abs(self.goal[joint] - present[joint]) > self.limits.lag_deg:
                    raise BlockedError(
                        f"{joint} is at {present[joint]:.0f}°, more than {self.limits.lag_deg:g}° behind its goal. "
                        "Something is in its way, or its load is too heavy"
                    )
            for joint, wanted in target.items():
                fastest = self.limits.speed_deg_per_sec
                speed = GRIPPER_PERCENT_PER_SEC if joint == GRIPPER else min(speeds.get(joint, 0), fastest)
                gap, most = wanted - self.goal[joint], speed / self.fps
                self.goal[joint] = wanted if abs(gap) <= most else self.goal[joint] + math.copysign(most, gap)
            if target and not self.halted:
                self._spared -= target.keys()
                self._bus.write_goal({joint: self.goal[joint] for joint in target})
            return present

    def check(self, target: Joints) -> None:
        for joint, value in target.items():
            least, most = self.ranges[joint]
            if not least <= value <= most:
                raise ValueError(f"{joint} at {value:.1f} is outside its range, {least:g} to {most:g}")

    def finish(self) -> None:
        """An arm that has arrived keeps its goal. One that has not stops pushing."""
        with self._bus.held():
            if not self.halted and self._is_at(self.goal):
                self._held = self._bus.read("Goal_Position", ticks=True)
            else:
                self.halt()

    def halt(self) -> None:
        with self._bus.held():
            self.halted = True
            limp = self.limp()
            if self._held is None:
                present, kept = (self._bus.read(each, ticks=True) for each in ("Present_Position", "Goal_Position"))
                near = self.limits.tolerance_deg / DEGREES_PER_TICK
                self._held = present | {j: kept[j] for j in self._spared if abs(kept[j] - present[j]) <= near}
            # The gripper keeps its goal, and so its grip. A goal would give a limp motor its torque.
            goal = {
                joint: self._within_calibration(joint, self._held[joint]) for joint in self.body if joint not in limp
            }
            if goal:
                self._bus.write_goal(goal, ticks=True)
            # No motor acknowledges a goal.
            stored = self._bus.read("Goal_Position", ticks=True)
            if deaf := [joint for joint in goal if abs(stored[joint] - goal[joint]) > READ_BACK_TICKS]:
                raise ConnectionError(f"{', '.join(deaf)} did not take the goal of the halt")

    def release(self) -> None:
        with self._bus.held() as motors:
            motors.disable_torque(num_retry=RETRIES)
            self._held = None
            self._spared.clear()

    def is_in(self, pose: Joints) -> bool:
        """A pose that leaves a joint out says too little to let go of the arm."""
        return all(joint in pose for joint in self.body) and self._is_at(pose)

    def _is_at(self, pose: Joints) -> bool:
        present = self.present()
        return all(abs(present[joint] - pose[joint]) <= self.limits.tolerance_deg for joint in self.body)

    def _within_calibration(self, joint: str, tick: float) -> float:
        calibration = self._follower.calibration[joint]
        return float(min(max(tick, calibration.range_min), calibration.range_max))

    def _range_of(self, joint: str) -> tuple[float, float]:
        half = math.floor(self.half_span[joint] * 10) / 10
        least, most = (0.0, 100.0) if joint == GRIPPER else (-half, half)
        if asked := self.limits.joints.get(joint):
            if asked.min > most or asked.max < least or asked.min > asked.max:
                raise ArmError(
                    f"robot.lerobot.limits.joints.{joint} leaves nothing of its range, {least:g} to {most:g}."
                )
            return max(least, asked.min), min(most, asked.max)
        return least, most
