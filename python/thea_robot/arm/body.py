"""The arm as the kit's server sees it: its workspace, its senses and its verdicts."""

import dataclasses
import logging
from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import ValidationError

from thea_robot.arm.arm import Arm
from thea_robot.arm.clearance import Clearance
from thea_robot.arm.tools import AT_ANGLES, AT_OPENING, AT_PLACE
from thea_robot.arm.workspace import Workspace
from thea_robot.run import NothingMovedError
from thea_robot.verdicts import Request, Verdict

log = logging.getLogger("thea_robot")


class ArmBody:
    def __init__(self, arm: Arm) -> None:
        self._arm = arm

    def admit(self, given: dict[str, Any]) -> Workspace:
        try:
            workspace = Workspace.model_validate(given)
        except ValidationError as error:
            problem = error.errors()[0]
            raise ValueError(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}. Update thea-robot") from None
        if workspace.keep_out and not self._arm.drive.knows_links:
            raise ValueError(
                "an arm that is driven by its tip's pose does not know where its links are, so it cannot keep them out "
                "of a box. Give robot.arm() a URDF and its joints, or remove keep_out"
            )
        return workspace

    def begin(self, workspace: dict[str, Any], segment: int, is_stopped: Callable[[], bool]) -> None:
        self._arm.checks = []
        try:
            self._arm.guard.begin(self.admit(workspace), segment, is_stopped)
        except Exception as error:
            raise NothingMovedError(f"The workspace cannot be enforced: {error}") from error

    def end(self) -> None:
        self._arm.guard.end()

    def watch(self) -> str | None:
        return self._arm.guard.watch()

    def positions(self) -> dict[str, float]:
        return self._arm.drive.positions()

    def observe(self, given: dict[str, Any]) -> tuple[str, dict[str, object]]:
        arm, workspace = self._arm, self.admit(given)
        drive, model = arm.drive, arm.model
        q = drive.measure()
        tip = model.tip(q)
        lines = []
        if drive.knows_links:
            values = np.where(model.turns, np.degrees(q).round(1), q.round(3)) + 0.0
            joints = ", ".join(f"{name} {value}" for name, value in zip(model.names, values, strict=True))
            lines.append(f"Joints in degrees: {joints}.")
        if drive.jaws:
            arm.holds()
            lines.append(arm.grasp.describe())
        x, y, z, pitch, yaw = (round(each, 3) + 0.0 for each in dataclasses.astuple(tip))
        lines.append(f"Its tip is at x {x:.3f} m, y {y:.3f} m, z {z:.3f} m, pitch {round(pitch)}°, yaw {round(yaw)}°.")
        if limp := drive.limp():
            lines.append(f"Until the next motion, these have no torque: {', '.join(limp)}.")
        lines += [*drive.trouble(), *self._poses(), workspace.describe()]
        clearance = Clearance(model, workspace, drive.tuning.margins, arm.grasp.hand)
        if breach := clearance.breach(clearance.sample(q), 0 * clearance.required):
            lines.append(f"Now {breach.part} is {breach.where}, so the arm may only move back.")
        return " ".join(lines), {**self._pictures(), "thea/tip": dataclasses.asdict(tip)}

    def evaluate(self, request: Request) -> Verdict | None:
        """The encoders cannot speak for a user's motion, or for a post-condition from the configuration."""
        if request.post_condition not in (AT_ANGLES, AT_PLACE, AT_OPENING):
            return None
        if trouble := self._arm.drive.trouble():
            return Verdict("failure", " ".join(trouble))
        if limp := self._arm.drive.limp():
            return Verdict("failure", f"These motors have no torque: {', '.join(limp)}.")
        if not self._arm.checks:
            return Verdict("failure", "The motion ended before it had a way to go.")
        found = [check() for check in self._arm.checks]
        holds = all(each for each, _ in found)
        return Verdict("success" if holds else "failure", " ".join(seen for _, seen in found))

    def _poses(self) -> list[str]:
        try:
            names = ", ".join(self._arm.poses.all())
        except ValueError as error:
            return [str(error)]
        return [f"Named poses: {names}."] if names else []

    def _pictures(self) -> dict[str, object]:
        seen: dict[str, object] = {}
        for name, frame in self._arm.cameras.items():
            try:
                picture = frame()
            except Exception as error:
                log.warning("The camera %s gave no picture: %s", name, error)
                continue
            if picture is not None:
                seen[name] = picture[0] if isinstance(picture, tuple) else picture
        missing = [name for name in self._arm.cameras if name not in seen]
        return {**seen, "missing": missing} if missing else seen
