"""A simulator in the kit. A seed places a slider, and a policy says how far one push takes it."""

from thea_robot import Robot

robot = Robot("slider")
robot.halt(lambda: None)
state = {"at": 0, "step": 0}


@robot.reset
def reset(seed: int, policy: str) -> None:
    state.update(at=seed, step=int(policy))


@robot.motion
def push() -> None:
    """Push it."""
    state["at"] += state["step"]


robot.detections(lambda: [{"label": f"mark {state['at']}", "position": [state["at"], 0, 0]}])
robot.score(lambda: None if state["at"] == 13 else state["at"] >= 4)
robot.serve()
