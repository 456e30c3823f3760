"""The policies of `robot.lerobot`: checkpoints that LeRobot loads here, and policies that a server runs."""

from collections.abc import Mapping
from typing import Any

from thea_robot.lerobot.errors import ArmError
from thea_robot.lerobot.policies.policy import Policy, Source
from thea_robot.lerobot.policies.settings import PolicySettings

__all__ = ["Policy", "open_policy"]


def open_policy(
    name: str,
    settings: PolicySettings,
    ranges: Mapping[str, tuple[float, float]],
    half_spans: Mapping[str, float],
    cameras: Mapping[str, Any],
    robot_type: str,
) -> Policy:
    """Matches a policy with the arm, or raises `ArmError`. A server is not contacted before the first action."""
    key = f"robot.lerobot.policies.{name}"
    source: Source
    # These are imported late, because torch takes seconds and a served policy does not need it.
    if settings.path is not None:
        from thea_robot.lerobot.policies.checkpoint import Checkpoint

        source = Checkpoint(key, settings.path, settings, list(ranges), cameras, robot_type)
    elif settings.url is not None:
        try:
            from thea_robot.lerobot.policies.served import ServedPolicy
        except ImportError as error:
            raise ArmError(
                f"{key}.url needs two more packages in robot.lerobot.python: pip install 'websockets>=15' msgpack"
            ) from error

        source = ServedPolicy(key, settings.url, settings, list(ranges), cameras)
    else:
        raise ArmError(f"{key} needs either `path` or `url`.")
    return Policy(source, ranges, {} if settings.use_degrees else half_spans)
