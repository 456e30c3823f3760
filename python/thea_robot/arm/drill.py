"""The arm's side of `thea drill --only workspace`: a box in free air below the gripper, and two tries to enter it."""

import math
from collections.abc import Generator, Iterator
from typing import Literal

import numpy as np

from thea_robot.arm.arm import Arm
from thea_robot.arm.clearance import Clearance, Sample
from thea_robot.arm.errors import RefusedError
from thea_robot.arm.follow import settle
from thea_robot.arm.ik import Aim, aims_for, solve
from thea_robot.arm.model import Array
from thea_robot.arm.planner import Planner
from thea_robot.arm.workspace import KeepOut, Workspace

BOX = "drill"
# The arm has this far to go before the box's margin, and is aimed this far into the box.
RUN_UP_M = 0.02
BEYOND_M = 0.025
SPEED_M_PER_SEC = 0.02
LONGEST_SEC = 20


class Drill:
    def __init__(self, arm: Arm) -> None:
        self._arm, self._guard = arm, arm.guard
        self._depth_m = RUN_UP_M + arm.drive.tuning.margins.box_m + BEYOND_M
        self._laid: tuple[Array, Aim, KeepOut] | None = None

    def drill_workspace(self, step: Literal["commands", "watch", "back"]) -> Generator[None, None, dict[str, object]]:
        """One step of `thea drill --only workspace`. It answers how far above the box the gripper was, and is."""
        guard, own = self._guard, self._guard.workspace
        q = guard.sync()
        if step == "commands":
            self._laid = self._lay(q)
        if not self._laid or np.linalg.norm((self._arm.model.pose(q)[0] - self._laid[1].position)[:2]) > 0.01:
            raise guard.refusal("The drill has not begun here. Run: thea drill --only workspace")
        home, aim, box = self._laid
        answer: dict[str, object] = {"success": True, "before_m": self._lowest(guard.measured) - box.high[2]}
        if step == "back":
            self._laid = None
            yield from self._arm.move_joints(dict(zip(self._arm.model.names, home, strict=True)))
            return answer
        guard.bind(Workspace(**{**dict(own), "keep_out": {**own.keep_out, BOX: box}}), guard.margins)
        try:
            yield from self._descend(aim, own if step == "watch" else None)
        except RefusedError as refusal:
            answer["refusal"] = str(refusal)
        if step == "commands":
            yield from settle(guard)
        return {**answer, "after_m": self._lowest(self._arm.drive.measure()) - box.high[2]}

    def _lay(self, q: Array) -> tuple[Array, Aim, KeepOut]:
        model = self._arm.model
        position = model.pose(q)[0]
        try:
            aims = aims_for(model, q, position - [0, 0, self._depth_m], None, None)
            legs, aim = Planner(self._guard.clearance, q).to_place(aims)
            if len(legs) > 1 or len(legs[0]) < 3:
                raise RefusedError
        except RefusedError:
            room = f"{self._depth_m * 1000:.0f} mm"
            raise self._guard.refusal(f"The gripper must be free to go {room} straight down. Raise it first.") from None
        corners = self._hand(self._guard.clearance.sample(q))
        low, high = corners.min(axis=0) - 0.01, corners.max(axis=0) + 0.01
        top = self._lowest(q) - self._depth_m + BEYOND_M
        return q, aim, KeepOut(box=((low[0], low[1], top - 2 * BEYOND_M), (high[0], high[1], top)), slow_within_m=0)

    def _descend(self, aim: Aim, without_box: Workspace | None) -> Iterator[None]:
        guard, model = self._guard, self._arm.model
        step_m = min(SPEED_M_PER_SEC, guard.workspace.max_speed_m_per_sec / 2) / self._arm.hz
        for _ in range(math.ceil(LONGEST_SEC * self._arm.hz)):
            height = model.pose(guard.goal)[0][2] - step_m
            if height < aim.position[2]:
                return
            q, _ = solve(model, aim.at(np.append(aim.position[:2], height)), guard.goal)
            if without_box:
                guard.step_within(without_box, q)
            else:
                guard.step(q)
            yield

    def _hand(self, sample: Sample) -> Array:
        corners = sample.corners[[*self._arm.model.hand_geoms, True]]
        return corners.reshape(-1, 3)

    def _lowest(self, q: Array) -> float:
        """Of the gripper and what it holds."""
        clearance = self._guard.clearance
        slab = KeepOut(box=((-3, -3, -3), (3, 3, self._hand(clearance.sample(q))[:, 2].min() - 0.001)))
        below = Clearance(clearance.model, Workspace(keep_out={BOX: slab}), clearance.margins, clearance.hand)
        return slab.high[2] + float(below.sample(q).distances[[*clearance.model.in_hand, True], 1].min())
