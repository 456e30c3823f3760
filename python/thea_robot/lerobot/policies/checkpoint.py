"""A LeRobot checkpoint, matched to this arm and run in this process."""

from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference
from lerobot.processor import relative_action_processor

from thea_robot.lerobot.errors import ArmError
from thea_robot.lerobot.policies.features import STATE, check_shapes, check_statistics, match_cameras
from thea_robot.lerobot.policies.files import joints_in_dataset, read_weights
from thea_robot.lerobot.policies.policy import match_joints
from thea_robot.lerobot.policies.settings import PolicySettings
from thea_robot.lerobot.policies.weights import check_weights


class Checkpoint:
    def __init__(
        self,
        key: str,
        path: str,
        settings: PolicySettings,
        arm_joints: list[str],
        cameras: Mapping[str, Any],
        robot_type: str,
    ) -> None:
        self._robot_type = robot_type
        self._chunk: deque[list[float]] = deque()
        try:
            config = self._config = PreTrainedConfig.from_pretrained(path)
            config.device = settings.device or config.device
            trained = getattr(config, "action_feature_names", None) or joints_in_dataset(path)
            self.joints = match_joints(key, settings.joints, trained, arm_joints)
            check_shapes(key, config, len(self.joints))
            on_device = {"device_processor": {"device": config.device}}
            self._before, self._after = make_pre_post_processors(config, path, preprocessor_overrides=on_device)
            check_statistics(key, config, self._before, self._after, len(self.joints))
            self.cameras = match_cameras(key, config, self._before, settings.cameras, cameras)
            relative = _has_relative_actions(key, config, self._before, self._after)
            # The model is built last, since a large one takes minutes.
            saved = read_weights(key, path)
            self._model = get_policy_class(config.type).from_pretrained(path, config=config, strict=True)
            check_weights(key, self._model.state_dict(), saved)
        except ArmError:
            raise
        except Exception as error:
            reason = " ".join(str(error).split())[:400]
            raise ArmError(f"{key}: LeRobot cannot load {path}: {reason}") from error
        # A chunk's offsets count from the state in which it was predicted. LeRobot 0.7 holds that state once it is
        # bound to the model's queue. 0.6 adds each offset to the latest state, so there the queue is kept here.
        bind_anchor = getattr(relative_action_processor, "bind_relative_anchor", None)
        self._keeps_chunk = relative and not bind_anchor
        if relative and bind_anchor:
            bind_anchor(self._model, self._before)

    def reset(self) -> None:
        self._chunk.clear()
        for each in (self._model, self._before, self._after):
            each.reset()

    def next_action(self, state: list[float], pictures: dict[str, Any], instruction: str) -> list[float]:
        if not self._chunk:
            seen = {STATE: np.array(state, np.float32), **pictures}
            device = torch.device(self._config.device)
            with torch.inference_mode():
                batch = self._before(prepare_observation_for_inference(seen, device, instruction, self._robot_type))
                if self._keeps_chunk:
                    chunk = self._model.predict_action_chunk(batch)[:, : self._config.n_action_steps]
                    self._chunk.extend(self._after(chunk)[0].tolist())
                else:
                    self._chunk.append(self._after(self._model.select_action(batch)).flatten().tolist())
        return self._chunk.popleft()


def _has_relative_actions(key: str, config: Any, before: Any, after: Any) -> bool:
    subtracts, adds = (
        any(isinstance(step, kind) and step.enabled for step in pipeline.steps)
        for pipeline, kind in (
            (before, relative_action_processor.RelativeActionsProcessorStep),
            (after, relative_action_processor.AbsoluteActionsProcessorStep),
        )
    )
    relative = subtracts or adds or bool(getattr(config, "use_relative_actions", False))
    if relative and not (subtracts and adds):
        raise ArmError(
            f"{key}.path has relative actions, but its processors lack LeRobot's steps that turn them into angles. "
            "Use the processor files that its training wrote, or serve it and give its `url`."
        )
    return relative
