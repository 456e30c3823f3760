"""The robot, as Thea sees it. Replace `arm` with the calls to your own."""

from collections.abc import Iterator

from thea_robot import NothingMovedError, Request, Robot

robot = Robot("my-arm")


class PretendArm:
    def __init__(self) -> None:
        self.reach_m = 0.0
        self.holding: str | None = None
        self.on_table = ["red_cup", "blue_block"]

    def stop(self) -> None:
        """A real arm is told to hold its pose here. This one moves only while it is stepped."""


arm = PretendArm()


@robot.motion(post_condition="The gripper holds {target}.", hz=30)
def pick_object(target: str) -> Iterator[str]:
    """Pick up one object from the table."""
    if target not in arm.on_table:
        raise NothingMovedError(f"There is no {target} on the table.")
    for step in range(120):
        arm.reach_m += 0.005 if step < 60 else -0.005
        yield "reaching" if step < 60 else "lifting"  # A halt lands here.
    arm.on_table = [each for each in [*arm.on_table, arm.holding] if each and each != target]
    arm.holding = target


@robot.halt
def halt() -> None:
    arm.stop()


@robot.positions
def positions() -> dict[str, float]:
    return {"reach_m": arm.reach_m}


@robot.observe
def observe() -> str:
    return f"On the table: {', '.join(arm.on_table)}. The gripper holds {arm.holding or 'nothing'}."


@robot.evaluate
def evaluate(request: Request) -> bool:
    return bool(arm.holding == request.arguments["target"])


@robot.evaluate_goal
def evaluate_goal(goal: str) -> bool | None:
    """It knows only goals such as "Pick up the red cup". With None, the model judges."""
    wanted = goal.lower().rstrip(".").removeprefix("pick up the ").replace(" ", "_")
    return arm.holding == wanted if wanted in [*arm.on_table, arm.holding] else None


robot.serve()
