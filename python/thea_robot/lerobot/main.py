"""Opens everything before anything can move, serves the arm, and leaves it standing."""

from contextlib import ExitStack

from thea_robot import Robot
from thea_robot.lerobot.arm import Arm
from thea_robot.lerobot.follower import open_follower
from thea_robot.lerobot.moves import Moves
from thea_robot.lerobot.settings import Settings
from thea_robot.lerobot.tools import add_moves, add_policy, add_senses


def main(given: str) -> None:
    with ExitStack() as closing:
        _assemble(Settings.model_validate_json(given), closing).serve()


def _assemble(settings: Settings, closing: ExitStack) -> Robot:
    follower, bus = open_follower(settings)
    closing.callback(bus.close)
    arm = Arm(follower, bus, settings.limits, settings.fps)
    robot, moves = Robot(settings.type), Moves(arm, follower.cameras)
    # Each of these takes seconds to import.
    if settings.urdf:
        from thea_robot.lerobot.reach import Reach

        moves.reach = Reach(settings.urdf, arm)
    if settings.dataset:
        from thea_robot.lerobot.recorder import Recorder

        moves.recorder = Recorder(settings.dataset, follower, settings.fps, moves.look)
        robot.on_verdict(moves.recorder.save)
        closing.callback(moves.recorder.close)
    add_moves(robot, moves, settings.poses)
    add_senses(robot, moves)
    for name, each in settings.policies.items():
        from thea_robot.lerobot.policy import Policy

        add_policy(robot, moves, name, each, Policy(name, each, arm, follower.cameras, follower.name))

    @closing.callback
    def rest() -> None:
        if arm.has_moved and arm.is_in(settings.poses.get("rest", {})):
            arm.release()

    return robot
