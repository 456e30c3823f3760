"""A robot on the kit, which keeps its own record. Its arguments: the file of that record, and a port for HTTP."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from thea_robot import NothingMovedError, Robot, Verdict

robot = Robot("arm")
state = {"x": 0.0, "holding": None, "segment": 0}


def note(what, **more):
    with open(sys.argv[1], "a") as file:
        file.write(json.dumps({"what": what, "at": time.time() * 1000, "pid": os.getpid(), **more}) + "\n")


def broken(part):
    if Path(f"{sys.argv[1]}.{part}").exists():
        raise OSError(f"the {part} is unplugged")


@robot.motion(hz=30)
def sweep(seconds: float = 30):
    try:
        for _ in range(int(seconds * 30)):
            state["x"] += 0.01
            note("step")
            yield "sweeping"
    finally:
        note("cleanup")


@robot.motion
def grind(seconds: float):
    """It never yields."""
    note("grinding")
    time.sleep(seconds)
    note("ground")


@robot.motion
def spin():
    """It never yields, and never ends."""
    while True:
        note("spin")
        time.sleep(0.02)


@robot.read
def echo(said: dict | str):
    return said


@robot.motion(post_condition="The gripper holds {target}.")
def pick(target: str, speed: float = 0.1):
    """Pick up one object."""
    print("a library's chatter, with no line end", end="")
    os.write(1, b"and some from C")
    note("pick", target=target, speed=speed)
    if target == "moon":
        raise NothingMovedError("The moon is out of reach.")
    if target == "anvil":
        raise RuntimeError("the anvil is too heavy")
    if target != "soap":
        state["holding"] = target


@robot.motion(post_condition="The towel is folded.", segments=4)
def fold(segment: int):
    state["segment"] = segment
    note("fold", segment=segment)


@robot.motion(post_condition="It looks tidy.")
def tidy():
    note("tidy")


@robot.motion
def move_base(direction: str, distance_m: float):
    note("base", distance_m=distance_m)


@robot.motion
def refuse():
    return False, "the door is shut"


@robot.motion
def relay(said: Any = None):
    """It answers as an SDK that never raises."""
    return said


@robot.motion
def glide(said: Any = None, gives_up: bool = False):
    yield
    if gives_up:
        raise NothingMovedError("it is too far")
    return said


@robot.motion(by_hand=True)
def go_limp():
    note("limp")


@robot.read
def battery():
    return {"volts": np.float32(11.5)}


@robot.halt
def halt():
    broken("brake")
    if Path(f"{sys.argv[1]}.bus").exists():
        return "Failed to stop: bus timeout"
    note("halt")
    return 3102 if Path(f"{sys.argv[1]}.sdk").exists() else None


@robot.positions
def positions():
    return {"x": np.float64(state["x"])}


@robot.observe
def observe():
    broken("camera")
    red = np.zeros((48, 64, 3), np.uint8)
    red[..., 0] = 255
    return f"It holds {state['holding']}.", {"wrist": red, "../top": Image.new("L", (8, 6))}


@robot.clearance
def clearance():
    return {"forward_m": 0.3, "backward_m": None, "left_m": 1, "right_m": 1}


@robot.detections
def detections():
    return [{"label": "cup", "position": np.array([0.3, 0, 0]), "id": "body-7"}]


@robot.evaluate
def evaluate(request):
    note("judging", tool=request.tool)
    if request.tool == "fold":
        return state["segment"] == 3
    if request.tool == "pick":
        held = state["holding"] == request.arguments["target"]
        return held or Verdict("failure", "The fingers closed on nothing.")
    return None


@robot.on_verdict
def heard(judged):
    time.sleep(0.2)
    broken("disk")
    note("verdict", **vars(judged))


robot.serve(port=int(sys.argv[2]) if sys.argv[2:] else None, **json.loads(os.environ.get("SERVE", "{}")))
