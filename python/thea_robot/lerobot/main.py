"""Opens everything before anything can move, serves the arm, and leaves it standing."""

from contextlib import ExitStack

from thea_robot import Robot
from thea_robot.lerobot.follower import open_follower
from thea_robot.lerobot.servos import Servos
from thea_robot.lerobot.settings import Settings


def main(given: str) -> None:
    settings = Settings.model_validate_json(given)
    with ExitStack() as closing:
        follower, bus = open_follower(settings)
        closing.callback(bus.close)
        servos, robot = Servos(follower, bus, settings.limits, settings.fps), Robot(settings.type)
        robot.halt(servos.halt)
        if settings.only_halt:
            robot.positions(servos.radians)
        else:
            # A stop must go out even where this cannot be imported.
            from thea_robot.lerobot.assemble import assemble

            assemble(robot, follower, servos, settings, closing)
        robot.serve()
