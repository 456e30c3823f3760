"""The kit's arm on the simulated world, with its webcam."""

import sys
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from thea_robot import Robot
from thea_robot.arm import Arm
from thea_robot.arm.attach import attach
from thea_robot.tabletop.drive import SimulatedDrive
from thea_robot.tabletop.webcam import Webcam
from thea_robot.tabletop.world import World


def serve(extend: Callable[[Robot, Arm], object] | None = None, *, folder: str | PathLike[str] | None = None) -> None:
    """Serves the simulated arm over stdio, until Thea ends it.

    extend: Adds your own Tools, as the function of `robot.lerobot.extend` does.
    folder: Where the world, and all that the arm has learnt, are kept. Else `.thea/tabletop`, beside this program.
    """
    kept = Path(folder) if folder else Path(sys.argv[0]).resolve().parent / ".thea" / "tabletop"
    robot, world, webcam = Robot("tabletop"), World(kept), Webcam()
    arm = attach(robot, Arm(SimulatedDrive(world), kept))
    arm.camera("front", lambda: webcam.picture(world.poses()), calibration=webcam.calibration)
    robot.halt(world.halt)

    @robot.motion(by_hand=True)
    def reset_scene() -> None:
        """Put the arm and the objects back where they began. Saved poses and the calibration are kept."""
        world.reset()
        arm.guard.sync()
        arm.eyes.things.hold(None)
        for thing in arm.eyes.things.all():
            arm.eyes.things.forget(thing)

    if extend:
        extend(robot, arm)
    with world.running():
        robot.serve()
