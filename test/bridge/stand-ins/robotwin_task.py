"""Stands in for a RoboTwin 2.0 task, with its documented methods. It succeeds once its first value reaches 100."""

from __future__ import annotations

import ctypes
import json
import os
import subprocess
import sys
import time

import numpy as np

print("a banner, at import")
FAULTS = {-1: "raise", -2: "segfault", -3: "hang", -4: "exit"}


def record(**entry: object) -> None:
    with open(os.environ["STAND_IN_LOG"], "a") as log:
        log.write(json.dumps(entry) + "\n")


def picture(shade: int) -> np.ndarray:
    """Six by eight, and red in its top left corner."""
    pixels = np.full((6, 8, 3), shade, dtype=np.uint8)
    pixels[0, 0] = (255, 0, 0)
    return pixels


class UnStableError(Exception):
    pass


class Task:
    def setup_demo(self, now_ep_num: int, seed: int, is_test: bool, joints: int = 14, eval_mode: bool = True) -> None:
        record(call="setup_demo", seed=seed, pid=os.getpid())
        if seed == 13:
            raise UnStableError("objects are unstable in seed 13")
        self.step_lim = int(os.environ.get("STAND_IN_STEP_LIM", "12")) if eval_mode else None
        self.take_action_cnt, self.eval_success = 0, False
        self.joints = np.arange(joints) / 10
        self.reached = 0.0

    def get_instruction(self) -> str:
        return "Pick up both bottles."

    def get_obs(self) -> dict[str, object]:
        shades = {"head_camera": 10, "left_camera": 20, "right_camera": 30}
        pose = [0.1, 0.2, 0.3, 1.0, 0.0, 0.0, 0.0]
        return {
            "observation": {
                name: {"rgb": picture(shade), "depth": np.zeros((6, 8)), "intrinsic_cv": np.eye(3, dtype=np.float32)}
                for name, shade in shades.items()
            },
            "third_view_rgb": picture(40),
            "pointcloud": [],
            "joint_action": {"vector": self.joints},
            "endpose": {"left_endpose": pose, "left_gripper": 1.0, "right_endpose": pose, "right_gripper": 0.5},
            "awkward": {
                "transposed": np.arange(6, dtype=np.int16).reshape(2, 3).T,
                "big_endian": np.array([1.5, -2.0], dtype=">f8"),
                "half": np.array([0.5], dtype=np.float16),
                "large": np.arange(1_000_000, dtype=np.uint32),
                "empty": np.zeros((0, 3)),
                "scalars": [np.float32(0.25), np.bool_(True), float("nan"), "杯子"],
            },
            "keys_seen": sorted(name for name in os.environ if name.endswith("_API_KEY")),
        }

    def take_action(self, action: np.ndarray, action_type: str = "qpos") -> None:
        record(call="take_action", action=action.tolist(), action_type=action_type)
        if self.take_action_cnt == self.step_lim or self.eval_success:
            return
        self.take_action_cnt += 1
        print(f"step: \033[92m{self.take_action_cnt} / {self.step_lim}\033[0m", end="\r")
        os.write(1, b"\0\xff from C " * 10_000)
        misbehave(FAULTS.get(action[0]))
        self.reached = action[0]
        self.eval_success = self.check_success()

    def check_success(self) -> bool:
        return bool(self.reached >= 100)

    def close_env(self) -> None:
        record(call="close_env")


class Laptop(Task):
    """Like open_laptop, it learns which arm to judge from its expert. That solves even seeds, but for 100004."""

    def setup_demo(self, now_ep_num: int, seed: int, is_test: bool, joints: int = 14, eval_mode: bool = True) -> None:
        super().setup_demo(now_ep_num, seed, is_test, joints, eval_mode)
        self.seed = seed

    def play_once(self) -> dict[str, object]:
        record(call="play_once", seed=self.seed)
        if self.seed == 100004:
            raise RuntimeError("no grasp pose")
        self.arm_tag = f"arm {self.seed}"
        self.plan_success = self.seed % 2 == 0
        self.reached = 100
        return {"info": {"{a}": self.arm_tag}}

    def check_success(self) -> bool:
        return self.arm_tag == f"arm {self.seed}" and super().check_success()

    def get_instruction(self) -> str:
        return f"Open it: {getattr(self, 'expert_info', None)}"


class WithoutDelta(Task):
    def take_action(self, action: np.ndarray, action_type: str = "qpos") -> None:
        if action_type in ("qpos", "ee"):
            steps = 50
        print(steps)


def misbehave(fault: str | None) -> None:
    if fault == "raise":
        raise RuntimeError("the planner found no path")
    if fault == "segfault":
        ctypes.string_at(0)
    if fault == "exit":
        sys.exit(3)
    if fault == "hang":
        child = subprocess.Popen(["sleep", "600"])
        record(call="hang", child=child.pid)
        time.sleep(600)


def setup(task_env: Task, seed: int) -> object:
    task_env.setup_demo(now_ep_num=0, seed=seed, is_test=True)
    return task_env.get_obs()


def setup_seven_joints(task_env: Task, seed: int) -> None:
    task_env.setup_demo(now_ep_num=0, seed=seed, is_test=True, joints=16)


def setup_broken(task_env: Task, seed: int) -> None:
    raise FileNotFoundError("task_config/demo.yml")


def setup_without_limit(task_env: Task, seed: int) -> None:
    task_env.setup_demo(now_ep_num=0, seed=seed, is_test=True, eval_mode=False)
