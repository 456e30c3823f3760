"""Each judged motion as an episode of a LeRobot dataset."""

import dataclasses
import json
import shutil
from typing import Any

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.utils.constants import HF_LEROBOT_HOME
from lerobot.utils.feature_utils import hw_to_dataset_features

from thea_robot.lerobot.errors import ArmError
from thea_robot.lerobot.settings import DatasetSettings, Joints
from thea_robot.verdicts import Judged

VERDICTS = "meta/thea_verdicts.jsonl"
VERSION = 1
SUCCESS = "next.success"
WRITER = {"image_writer_threads": 2, "video_backend": "pyav"}


class Recorder:
    """The dataset is closed after each episode, since LeRobot cannot read one that was left open."""

    def __init__(self, settings: DatasetSettings, follower: Any, fps: int) -> None:
        self._repo_id, self._root = settings.repo_id, settings.root or HF_LEROBOT_HOME / settings.repo_id
        self._fps, self._cameras, self._robot_type = fps, follower.cameras, follower.name
        self._joints = list(follower.bus.motors)
        cameras = {name: (each.height, each.width, 3) for name, each in follower.cameras.items()}
        self._features = {
            **hw_to_dataset_features(follower.action_features, "action"),
            **hw_to_dataset_features({**follower.action_features, **cameras}, "observation"),
            SUCCESS: {"dtype": "bool", "shape": (1,), "names": None},
        }
        self._dataset: Any = None
        self._problem: Exception | None = None
        self._check_folder()

    def begin(self) -> None:
        """Forgets the frames of a motion that was never judged."""
        self.close()
        self._problem = None
        if self._episodes():
            self._dataset = LeRobotDataset.resume(self._repo_id, self._root, **WRITER)
        else:
            self._clear_empty()
            self._dataset = LeRobotDataset.create(
                self._repo_id, self._fps, self._features, self._root, self._robot_type, **WRITER
            )

    def add(self, present: Joints, goal: Joints) -> None:
        """A camera or a disk that fails costs the episode, and not the motion."""
        if self._problem or self._dataset is None:
            return
        try:
            frame = {f"observation.images.{name}": camera.read_latest() for name, camera in self._cameras.items()}
            for key, joints in (("observation.state", present), ("action", goal)):
                frame[key] = np.array([joints[joint] for joint in self._joints], np.float32)
            self._dataset.add_frame({**frame, SUCCESS: np.array([False]), "task": ""})
        except Exception as error:
            self._problem = error

    def save(self, judged: Judged) -> None:
        try:
            if self._problem:
                raise RuntimeError(f"the episode was not recorded: {self._problem}")
            if self._dataset is None or not self._dataset.has_pending_frames():
                return
            # The instruction and the verdict are known only now.
            frames = self._dataset.writer.episode_buffer
            frames["task"] = [judged.arguments.get("instruction") or judged.instruction] * frames["size"]
            frames[SUCCESS][-1] = np.array([judged.status == "success"])
            line = {
                "version": VERSION,
                "episode_index": self._dataset.meta.total_episodes,
                **dataclasses.asdict(judged),
            }
            self._dataset.save_episode(parallel_encoding=False)
        finally:
            self.close()
        with (self._root / VERDICTS).open("a", encoding="utf-8") as file:
            file.write(json.dumps(line, ensure_ascii=False) + "\n")

    def close(self) -> None:
        dataset, self._dataset = self._dataset, None
        if dataset is not None:
            if dataset.has_pending_frames():
                dataset.clear_episode_buffer()
            dataset.finalize()

    def _info(self) -> dict[str, Any] | None:
        file = self._root / "meta/info.json"
        return dict(json.loads(file.read_bytes())) if file.exists() else None

    def _episodes(self) -> int:
        return int((self._info() or {}).get("total_episodes", 0))

    def _clear_empty(self) -> None:
        """LeRobot neither resumes a dataset with no episode, nor makes one in a folder that exists."""
        if self._root.exists():
            shutil.rmtree(self._root)

    def _check_folder(self) -> None:
        info = self._info()
        advice = "Name a new folder in robot.lerobot.dataset.root."
        own = {"meta", "images"} if info and not self._episodes() else set()
        if not self._episodes() and self._root.exists() and {each.name for each in self._root.iterdir()} - own:
            raise ArmError(f"{self._root} holds files that are not a LeRobot dataset. {advice}")
        if info is None:
            return

        def shapes(features: dict[str, Any]) -> dict[str, object]:
            ours = (key for key in features if key in ("action", SUCCESS) or key.startswith("observation."))
            return {key: list(features[key]["shape"]) for key in ours}

        if info["fps"] != self._fps or shapes(info["features"]) != shapes(self._features):
            raise ArmError(f"The dataset in {self._root} has another fps or other features than Thea records. {advice}")
