"""What every policy's actions pass through: the change of units, and the arm's ranges."""

from collections.abc import Mapping
from typing import Any, Protocol

from thea_robot.lerobot.errors import ArmError

GRIPPER = "gripper"
# A policy that was shown poses at the end of a range overshoots it a little. That much is clipped.
OVERSHOOT = 3.0


class Source(Protocol):
    """Gives actions in the units of its training data, in the order of `joints`."""

    joints: list[str]
    cameras: dict[str, str]

    def reset(self) -> None: ...

    def next_action(self, state: list[float], pictures: dict[str, Any], instruction: str) -> list[float] | None: ...


class Policy:
    def __init__(
        self, source: Source, ranges: Mapping[str, tuple[float, float]], half_spans: Mapping[str, float]
    ) -> None:
        """`half_spans` holds the joints that the policy counts from -100 to 100, and the degrees that 100 means."""
        self._source, self._ranges = source, ranges
        self.cameras = source.cameras
        self._degrees_per_unit = {
            joint: half_spans[joint] / 100 if joint in half_spans and joint != GRIPPER else 1 for joint in source.joints
        }

    def reset(self) -> None:
        """Forgets every action that was planned or asked for."""
        self._source.reset()

    def act(self, present: Mapping[str, float], frames: Mapping[str, Any], instruction: str) -> dict[str, float] | None:
        """Returns a target that is in range, or None while a server has yet to answer, or raises."""
        state = [present[joint] / unit for joint, unit in self._degrees_per_unit.items()]
        pictures = {key: frames[own] for key, own in self.cameras.items()}
        try:
            action = self._source.next_action(state, pictures, instruction)
            return None if action is None else self._within_ranges(action)
        except Exception:
            # The rest of the chunk builds on the action that was not sent.
            self.reset()
            raise

    def _within_ranges(self, action: list[float]) -> dict[str, float]:
        if len(action) != len(self._degrees_per_unit):
            raise ValueError(
                f"the policy gave {len(action)} values for {len(self._degrees_per_unit)} joints. "
                "That action was not sent"
            )
        target = {}
        for (joint, unit), given in zip(self._degrees_per_unit.items(), action, strict=True):
            value, (least, most) = given * unit, self._ranges[joint]
            # NaN fails this comparison too.
            if not least - OVERSHOOT <= value <= most + OVERSHOOT:
                raise ValueError(
                    f"the policy asked for {joint} at {value:.1f}, and its range is {least:g} to {most:g}. "
                    "That action was not sent"
                )
            target[joint] = min(max(value, least), most)
        return target


def match_joints(key: str, given: list[str] | None, trained: list[str] | None, arm_joints: list[str]) -> list[str]:
    """The arm's joints in the policy's order. The user's list is `given`, and the training data's is `trained`."""
    listed, found = ([name.removesuffix(".pos") for name in names or []] for names in (given, trained))
    joints, own = listed or found, ", ".join(arm_joints)
    if not joints:
        raise ArmError(
            f"{key}: neither the checkpoint nor a local copy of its dataset names its joints. "
            f"List them in `joints`, in the order of its training data. For this arm that is usually [{own}]."
        )
    if sorted(joints) != sorted(arm_joints):
        raise ArmError(f"{key} is for the joints {', '.join(joints)}, but the arm has {own}.")
    if sorted(found) == sorted(joints) and found != joints:
        raise ArmError(f"{key}.joints has another order than it was trained with: {', '.join(found)}.")
    return joints


def require_camera(key: str, name: str, own: str, cameras: Mapping[str, Any]) -> None:
    """The policy calls the camera `name`, and the arm should have it as `own`."""
    if own not in cameras:
        raise ArmError(
            f'{key} needs the camera "{own}", and the arm has: {", ".join(cameras) or "none"}. '
            f"Add it, or say which one it is, with cameras: {{ {name}: YOURS }}."
        )
