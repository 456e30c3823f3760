"""Writes small ACT checkpoints with LeRobot's own code. They are untrained: their statistics set their aim."""

import json
import sys
from pathlib import Path

import torch
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.factory import make_pre_post_processors

JOINTS = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
CAMERA = "observation.images.front"
AIMS = {"turn": 60.0, "wild": 400.0, "nan": 0.0}


def features(pictures, shape, state_size=6):
    return {
        "input_features": {
            "observation.state": PolicyFeature(FeatureType.STATE, (state_size,)),
            **{name: PolicyFeature(FeatureType.VISUAL, shape) for name in pictures},
        },
        "output_features": {"action": PolicyFeature(FeatureType.ACTION, (6,))},
    }


def statistics(pan, pictures=(CAMERA,), spread=0.5):
    return {
        "observation.state": {"mean": torch.zeros(6), "std": torch.full((6,), 50.0)},
        **{name: {"mean": torch.zeros(3, 1, 1), "std": torch.ones(3, 1, 1)} for name in pictures},
        "action": {"mean": torch.tensor([pan, -30, 20, 60, 0, 30]), "std": torch.full((6,), spread)},
    }


def small_act():
    torch.manual_seed(0)
    config = ACTConfig(
        **features([CAMERA], (3, 96, 128)),
        pretrained_backbone_weights=None,
        dim_model=64,
        dim_feedforward=128,
        n_encoder_layers=1,
        n_vae_encoder_layers=1,
        chunk_size=20,
        n_action_steps=20,
        device="cpu",
    )
    return ACTPolicy(config)


def save(folder, policy, processors):
    """The dataset that names the joints goes beside the folder."""
    for part in (policy, *processors):
        part.save_pretrained(folder)
    data = folder.parent / "data"
    (data / "meta").mkdir(parents=True, exist_ok=True)
    (data / "meta/info.json").write_text(json.dumps({"features": {"action": {"names": [f"{j}.pos" for j in JOINTS]}}}))
    (folder / "train_config.json").write_text(json.dumps({"dataset": {"repo_id": "me/data", "root": str(data)}}))
    return folder


def save_each_aim(folder):
    for name, pan in AIMS.items():
        act = small_act()
        # Statistics of NaN would be refused at the start.
        if name == "nan":
            act.model.action_head.bias.data[0] = float("nan")
        save(folder / name, act, make_pre_post_processors(act.config, dataset_stats=statistics(pan)))


if __name__ == "__main__":
    save_each_aim(Path(sys.argv[1]))
