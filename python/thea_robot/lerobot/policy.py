"""A LeRobot checkpoint, matched to this arm."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference
from lerobot.utils.constants import HF_LEROBOT_HOME

from thea_robot.lerobot.arm import GRIPPER, Arm
from thea_robot.lerobot.settings import ArmError, Joints, PolicySettings

IMAGES = "observation.images."
STATE = "observation.state"
# A policy that was shown poses at the end of a range overshoots it a little. That much is clipped.
OVERSHOOT = 3.0


class Policy:
    def __init__(self, name: str, settings: PolicySettings, arm: Arm, cameras: dict[str, Any], robot_type: str) -> None:
        self._key, self._settings, self._arm, self._robot_type = (
            f"robot.lerobot.policies.{name}",
            settings,
            arm,
            robot_type,
        )
        try:
            config = PreTrainedConfig.from_pretrained(settings.path)
            config.device = settings.device or config.device
            self._joints = self._match_joints(config)
            self.cameras = self._match_cameras(config, cameras)
            # By default, weights that the file lacks would stay random.
            self._model = get_policy_class(config.type).from_pretrained(settings.path, config=config, strict=True)
            on_device = {"device_processor": {"device": config.device}}
            self._before, self._after = make_pre_post_processors(
                config, settings.path, preprocessor_overrides=on_device
            )
        except ArmError:
            raise
        except Exception as error:
            raise ArmError(f"{self._key}: LeRobot cannot load {settings.path}: {str(error)[:400]}") from error
        self._device = torch.device(config.device)
        self._degrees_per_unit = {
            joint: 1 if settings.use_degrees or joint == GRIPPER else arm.half_span[joint] / 100
            for joint in self._joints
        }

    def reset(self) -> None:
        for each in (self._model, self._before, self._after):
            each.reset()

    def act(self, present: Joints, frames: dict[str, Any], instruction: str) -> Joints:
        """Returns a target that is in range, or raises."""
        state = [present[joint] / self._degrees_per_unit[joint] for joint in self._joints]
        seen = {STATE: np.array(state, np.float32), **{key: frames[own] for key, own in self.cameras.items()}}
        with torch.inference_mode():
            batch = prepare_observation_for_inference(seen, self._device, instruction, self._robot_type)
            action = self._after(self._model.select_action(self._before(batch))).flatten().tolist()
        target = {}
        for joint, given in zip(self._joints, action, strict=True):
            value, (least, most) = given * self._degrees_per_unit[joint], self._arm.ranges[joint]
            if not math.isfinite(value) or not least - OVERSHOOT <= value <= most + OVERSHOOT:
                raise ValueError(
                    f"the policy asked for {joint} at {value:.1f}, and its range is {least:g} to {most:g}. "
                    "That action was not sent"
                )
            target[joint] = min(max(value, least), most)
        return target

    def _match_joints(self, config: Any) -> list[str]:
        trained = getattr(config, "action_feature_names", None) or _names_in_dataset(Path(self._settings.path))
        found, given = (
            [name.removesuffix(".pos") for name in names or []] for names in (trained, self._settings.joints)
        )
        joints, own = given or found, ", ".join(self._arm.joints)
        if not joints:
            raise ArmError(
                f"{self._key}: neither the checkpoint nor a local copy of its dataset names its joints. "
                f"List them in `joints`, in the order of its training data. For this arm that is usually [{own}]."
            )
        if sorted(joints) != sorted(self._arm.joints):
            raise ArmError(f"{self._key} is for the joints {', '.join(joints)}, but the arm has {own}.")
        if sorted(found) == sorted(joints) and found != joints:
            raise ArmError(f"{self._key}.joints has another order than it was trained with: {', '.join(found)}.")
        features = {**config.input_features, **config.output_features}
        for key, feature in features.items():
            if not key.startswith(IMAGES) and (key not in (STATE, "action") or tuple(feature.shape) != (len(joints),)):
                raise ArmError(f"{self._key} has {key} of shape {tuple(feature.shape)}, which does not fit this arm.")
        return joints

    def _match_cameras(self, config: Any, cameras: dict[str, Any]) -> dict[str, str]:
        wanted = {
            key.removeprefix(IMAGES): each for key, each in config.input_features.items() if key.startswith(IMAGES)
        }
        if stray := self._settings.cameras.keys() - wanted.keys():
            raise ArmError(
                f"{self._key}.cameras names {min(stray)}, but the policy reads: {', '.join(wanted) or 'none'}."
            )
        matched = {}
        for name, feature in wanted.items():
            own = matched[IMAGES + name] = self._settings.cameras.get(name, name)
            if own not in cameras:
                raise ArmError(
                    f'{self._key} needs the camera "{own}", and the arm has: {", ".join(cameras) or "none"}. '
                    f"Add it, or say which one it is, with cameras: {{ {name}: YOURS }}."
                )
            _, height, width = feature.shape
            if (cameras[own].height, cameras[own].width) != (height, width):
                raise ArmError(
                    f'{self._key} was trained on {width}x{height} pictures. Give the camera "{own}" that size.'
                )
        return matched


def _names_in_dataset(checkpoint: Path) -> list[str] | None:
    """Most checkpoints give only the number of their joints, and the dataset that they were trained on."""
    try:
        dataset = json.loads((checkpoint / "train_config.json").read_bytes())["dataset"]
        root = Path(dataset.get("root") or HF_LEROBOT_HOME / dataset["repo_id"])
        return list(json.loads((root / "meta/info.json").read_bytes())["features"]["action"]["names"])
    except FileNotFoundError:
        return None
