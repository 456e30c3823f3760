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
AIMS = {"turn": 60.0, "wild": 400.0, "nan": float("nan")}

torch.manual_seed(0)
config = ACTConfig(
    input_features={
        "observation.state": PolicyFeature(FeatureType.STATE, (6,)),
        CAMERA: PolicyFeature(FeatureType.VISUAL, (3, 96, 128)),
    },
    output_features={"action": PolicyFeature(FeatureType.ACTION, (6,))},
    pretrained_backbone_weights=None,
    dim_model=64,
    dim_feedforward=128,
    n_encoder_layers=1,
    n_vae_encoder_layers=1,
    chunk_size=20,
    n_action_steps=20,
    device="cpu",
)
policy = ACTPolicy(config)
folder = Path(sys.argv[1])
(folder / "data/meta").mkdir(parents=True)
(folder / "data/meta/info.json").write_text(
    json.dumps({"features": {"action": {"names": [f"{j}.pos" for j in JOINTS]}}})
)
for name, pan in AIMS.items():
    statistics = {
        "observation.state": {"mean": torch.zeros(6), "std": torch.full((6,), 50.0)},
        CAMERA: {"mean": torch.zeros(3, 1, 1), "std": torch.ones(3, 1, 1)},
        "action": {"mean": torch.tensor([pan, -30, 20, 60, 0, 30]), "std": torch.full((6,), 0.5)},
    }
    for part in (policy, *make_pre_post_processors(config, dataset_stats=statistics)):
        part.save_pretrained(folder / name)
    dataset = {"repo_id": "me/data", "root": str(folder / "data")}
    (folder / name / "train_config.json").write_text(json.dumps({"dataset": dataset}))
