"""The kit's LeRobot arm on an emulated follower in this process, on the simulator's clock."""

import os
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from thea_robot import Robot
from thea_robot.lerobot.assemble import assemble
from thea_robot.lerobot.follower import open_follower
from thea_robot.lerobot.servos import Servos
from thea_robot.lerobot.settings import Settings

sys.path.append(str(Path(__file__).parent.parent / "arm"))
from stepped import Stepped

LIMITS = {"joints": {}, "speed_deg_per_sec": 45, "lag_deg": 20, "tolerance_deg": 5, "tolerance_m": 0.015}


def answer(cable, bus):
    with suppress(OSError):
        while heard := os.read(cable, 4096):
            os.write(cable, bus.hear(heard))
    os.close(cable)


@contextmanager
def plugged_in(simulator, folder, **cameras):
    """`cameras` has for each name its function, and whether it is on the wrist."""
    with ExitStack() as closing:
        cable = simulator.follower.plug_in(folder)
        closing.callback((folder / "port").unlink)
        closing.callback(os.close, simulator.follower.port)
        threading.Thread(target=answer, args=[cable, simulator.follower.bus], daemon=True).start()
        given = {"port": str(folder / "port"), "id": "mine", "calibration_dir": folder, "fps": 30, "limits": LIMITS}
        settings = Settings(type="so101_follower", cameras={}, poses={}, policies={}, **given)
        follower, bus = open_follower(settings)
        closing.callback(bus.close)
        servos, robot = Servos(follower, bus, settings.limits, settings.fps), Robot("so101")
        arm = assemble(robot, follower, servos, settings, closing)
        for name, (frame, on_wrist) in cameras.items():
            arm.camera(name, frame, on_wrist=on_wrist)
        simulator.stop, run = servos.halt, simulator.run
        # A write gets no answer, so a read makes sure that it has arrived before time goes on.
        simulator.run = lambda seconds: (bus.read("Status"), run(seconds))
        yield Stepped(robot, arm, simulator)
        simulator.run = run
