"""Prints what LeRobot's own reader finds in a dataset."""

import json
import sys

from lerobot.datasets.lerobot_dataset import LeRobotDataset

dataset = LeRobotDataset("me/arm", root=sys.argv[1], video_backend="pyav")
episodes = []
for episode in dataset.meta.episodes:
    last = dataset[episode["dataset_to_index"] - 1]
    picture = last["observation.images.front"]
    episodes.append(
        {
            "task": last["task"],
            "frames": episode["length"],
            "success": bool(last["next.success"]),
            "pan": [float(last[key][0]) for key in ("observation.state", "action")],
            "picture": list(picture.shape),
            "contrast": float(picture.std()),
        }
    )
print(json.dumps(episodes))
