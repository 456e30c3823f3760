"""What `open_policy` is told of the arm, in the tests of policies."""

from types import SimpleNamespace

import numpy as np
from thea_robot.lerobot.policies import open_policy
from thea_robot.lerobot.policies.settings import PolicySettings

TURNING = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll"]
RANGES = {**dict.fromkeys(TURNING, (-110, 110)), "gripper": (0, 100)}
PRESENT = dict(zip(RANGES, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0], strict=True))
FRAMES = {
    name: np.random.default_rng(seed).integers(256, size=(96, 128, 3), dtype=np.uint8)
    for seed, name in enumerate(["front", "wrist"])
}


def opened(frames=FRAMES, **given):
    defaults = {"description": "Turn.", "post_condition": "Turned.", "segment_sec": 5, "segments": 4}
    settings = PolicySettings(**{**defaults, "cameras": {}, "use_degrees": True, **given})
    cameras = {name: SimpleNamespace(height=each.shape[0], width=each.shape[1]) for name, each in frames.items()}
    return open_policy("turn", settings, RANGES, dict.fromkeys(RANGES, 110), cameras, "so_follower")
