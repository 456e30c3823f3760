"""The only code that writes to the motors. Joints are in degrees, and the gripper in percent open."""

import math
from typing import Any

from thea_robot.lerobot.bus import Bus
from thea_robot.lerobot.errors import ArmError
from thea_robot.lerobot.settings import Joints, Limits

GRIPPER = "gripper"
TURN_TICKS = 4096
DEGREES_PER_TICK = 360 / 4095
# A goal keeps this far from where the encoder wraps, since a servo that overshoots there goes all the way round.
SEAM_TICKS = 20
# What rounding, and the kit's trim for sag, may add to a step.
SPARE_TICKS = 5
OVERLOAD = 32
ALARMS = {
    1: "a voltage out of range. Check the power supply",
    2: "a fault of its encoder",
    4: "overheating. Let it cool",
    8: "too much current",
    16: "an angle out of range",
    OVERLOAD: "an overload, and has cut its torque",
}


class Servos:
    def __init__(self, follower: Any, bus: Bus, limits: Limits, fps: int) -> None:
        self._follower, self._bus, self._limits = follower, bus, limits
        self._calibration = follower.calibration
        self.joints: list[str] = list(follower.bus.motors)
        self.body = [joint for joint in self.joints if joint != GRIPPER]
        self.half_spans: Joints = {
            joint: (each.range_max - each.range_min) / 2 * DEGREES_PER_TICK for joint, each in self._calibration.items()
        }
        self.ranges = {joint: self._range_of(joint) for joint in self.joints}
        self.fingerprint = " ".join(
            f"{each.homing_offset}:{each.range_min}:{each.range_max}" for each in self._calibration.values()
        )
        self.has_moved = False
        # How far beyond a loaded joint its goal must lie, for it to stay where it is.
        self.sag_deg: Joints = {}
        # From a halt until the next motion begins. A step that was already on its way is then dropped.
        self.halted = False
        self._step_ticks = limits.speed_deg_per_sec / fps / DEGREES_PER_TICK + SPARE_TICKS
        self._goal = bus.read("Goal_Position")
        # The joints whose goal the latest motion has changed.
        self._touched = set(self.body)
        # What a halt sends. Taking the present pose each time would let a loaded arm sag step by step.
        self._held = dict(self._goal) if self.is_in(self.goal) else None

    @property
    def goal(self) -> Joints:
        return {joint: self._value_of(joint, tick) for joint, tick in self._goal.items()}

    def present(self) -> Joints:
        return {joint: self._value_of(joint, tick) for joint, tick in self._bus.read("Present_Position").items()}

    def radians(self) -> Joints:
        """In the unit that Thea's default stillness suits."""
        ticks = self._bus.read("Present_Position")
        return {f"{joint}_rad": math.radians(self._degrees_of(joint, tick)) for joint, tick in ticks.items()}

    def limp(self) -> list[str]:
        return [joint for joint, powered in self._bus.read_flags("Torque_Enable", 1).items() if not powered]

    def standing(self) -> Joints:
        """The goal of each motor that has torque, and the place of each that has none."""
        with self._bus.held():
            self._goal, present = self._bus.read("Goal_Position"), self.present()
            return self.goal | {joint: present[joint] for joint in self.limp()}

    def alarms(self, *, ignored: int = 0) -> list[str]:
        """From the status register, since a read of several motors drops the flags in their answers."""
        return [
            f"The motor {joint} reports {words}."
            for joint, status in self._bus.read_flags("Status", 0).items()
            for flag, words in ALARMS.items()
            if status & flag & ~ignored
        ]

    def astray(self) -> list[str]:
        """A servo keeps each goal within its range, so it would throw a joint that lies outside."""
        with self._bus.held():
            present, limp = self._bus.read("Present_Position"), self.limp()
        found = []
        for joint, tick in present.items():
            least, most = self._calibration[joint].range_min, self._calibration[joint].range_max
            is_wrapped = abs(tick - (least + most) / 2) > TURN_TICKS / 2
            if is_wrapped or (joint in limp and abs(self._within(joint, tick) - tick) > self._step_ticks):
                found.append(
                    f"{joint} reads {tick}, outside its calibrated range of {least} to {most}, and would jump. "
                    "With its torque off, move it by hand towards the middle. If it keeps happening, calibrate again."
                )
        return found

    def wake(self) -> None:
        """Gives each limp motor its torque, where it lies."""
        with self._bus.held():
            if astray := self.astray():
                raise ArmError(" ".join(astray))
            limp, present = self.limp(), self._bus.read("Present_Position")
            # A new goal ends the protection of an overloaded motor.
            eased = [joint for joint, status in self._bus.read_flags("Status", 0).items() if status & OVERLOAD]
            # A motor that gets its torque goes straight to whatever goal it last had.
            self._bus.write_surely("Goal_Position", {j: self._within(j, present[j]) for j in {*limp, *eased}})
            self.has_moved = True
            if limp == self.joints:
                self._follower.configure()
            self._bus.write_surely("Torque_Enable", dict.fromkeys(limp, 1))
            self._goal = self._bus.read("Goal_Position")
            self.halted, self._held, self._touched = False, None, set()

    def check(self) -> None:
        """Before each step. A motor that has restarted has let its joint fall, and a goal would throw it back."""
        with self._bus.held():
            lost = [f"The motor {joint} has lost its torque. Check the power supply." for joint in self.limp()]
            if trouble := [*self.alarms(), *lost]:
                raise ArmError(" ".join(trouble))

    def write(self, target: Joints) -> None:
        """Every goal that this motion has changed is sent again, since a packet may be lost."""
        with self._bus.held():
            if self.halted:
                return
            goal = {joint: self._tick_of(joint, value) for joint, value in target.items()}
            far = [joint for joint in goal if joint != GRIPPER and not self._is_step(goal[joint], self._goal[joint])]
            present = self._bus.read("Present_Position") if far else {}
            if thrown := [joint for joint in far if not self._is_step(goal[joint], present[joint])]:
                raise ArmError(f"{', '.join(thrown)} would have jumped, so that command was not sent.")
            self._touched |= {joint for joint in goal if goal[joint] != self._goal[joint]}
            self._goal |= goal
            if sent := {joint: tick for joint, tick in goal.items() if joint in self._touched}:
                self._bus.write("Goal_Position", sent)

    def finish(self) -> None:
        """An arm that has arrived keeps its goal through later halts."""
        with self._bus.held():
            if not self.halted:
                self._bus.write_surely("Goal_Position", {joint: self._goal[joint] for joint in self._touched})
                self._held = dict(self._goal)

    def halt(self) -> None:
        with self._bus.held():
            self.halted = True
            limp = self.limp()
            present, stored = (self._bus.read(each) for each in ("Present_Position", "Goal_Position"))
            near = self._limits.tolerance_deg / DEGREES_PER_TICK
            if self._held is None:
                self._held = {joint: stored[joint] for joint in self.body if joint not in self._touched}
            goal = {}
            # The gripper keeps its goal, and so its grip. A goal would give a limp motor its torque.
            for joint in (joint for joint in self.body if joint not in limp):
                sag = min(max(self.sag_deg.get(joint, 0) / DEGREES_PER_TICK, -self._step_ticks), self._step_ticks)
                here = self._within(joint, present[joint] + int(sag))
                if self._held.get(joint) == stored[joint] and abs(stored[joint] - present[joint]) <= near:
                    goal[joint] = stored[joint]
                elif self._is_step(here, present[joint]):
                    goal[joint] = self._held[joint] = here
            self._bus.write_surely("Goal_Position", goal)

    def release(self) -> None:
        """All in one packet, so that no motor's alarm leaves the others on."""
        with self._bus.held():
            self._held, self._touched = None, set(self.body)
            self._bus.write_surely("Torque_Enable", dict.fromkeys(self.joints, 0))

    def is_in(self, pose: Joints) -> bool:
        present = self.present()
        return all(abs(present[joint] - pose[joint]) <= self._limits.tolerance_deg for joint in self.body)

    def _is_step(self, tick: int, other: int) -> bool:
        return abs(tick - other) <= self._step_ticks

    def _within(self, joint: str, tick: int) -> int:
        return int(min(max(tick, self._calibration[joint].range_min), self._calibration[joint].range_max))

    def _middle(self, joint: str) -> float:
        return float(self._calibration[joint].range_min + self._calibration[joint].range_max) / 2

    def _degrees_of(self, joint: str, tick: int) -> float:
        """As LeRobot counts them, but true across the encoder's seam."""
        return ((tick - self._middle(joint) + TURN_TICKS / 2) % TURN_TICKS - TURN_TICKS / 2) * DEGREES_PER_TICK

    def _percent_per_degree(self) -> float:
        return (-50 if self._calibration[GRIPPER].drive_mode else 50) / self.half_spans[GRIPPER]

    def _value_of(self, joint: str, tick: int) -> float:
        degrees = self._degrees_of(joint, tick)
        return min(max(50 + degrees * self._percent_per_degree(), 0), 100) if joint == GRIPPER else degrees

    def _tick_of(self, joint: str, value: float) -> int:
        degrees = (value - 50) / self._percent_per_degree() if joint == GRIPPER else value
        return self._within(joint, round(self._middle(joint) + degrees / DEGREES_PER_TICK))

    def _range_of(self, joint: str) -> tuple[float, float]:
        half, middle = math.floor(self.half_spans[joint] * 10) / 10, self._middle(joint)
        below, above = (math.floor((ticks - SEAM_TICKS) * DEGREES_PER_TICK) for ticks in (middle, TURN_TICKS - middle))
        least, most = (0.0, 100.0) if joint == GRIPPER else (-min(half, below), min(half, above))
        if asked := self._limits.joints.get(joint):
            if asked.min > most or asked.max < least or asked.min > asked.max:
                raise ArmError(
                    f"robot.lerobot.limits.joints.{joint} leaves nothing of its range, {least:g} to {most:g}."
                )
            return max(least, asked.min), min(most, asked.max)
        return least, most
