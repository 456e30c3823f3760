"""Serves the emulated SO-101 as fast as it can be simulated: routine_table.py FOLDER RIG SET KIND

Only the trial calls `lay_out` and `score`. A folder with no calibration first gets one.
"""

import math
import sys
from pathlib import Path

import numpy as np
from tabletop import Rig
from tabletop_trial import calibrate, draw_scene, opened, point_at
from thea_robot.arm.hands.park import park

folder, rig, number = Path(sys.argv[1]), Rig(int(sys.argv[2])), int(sys.argv[3])
random = np.random.default_rng([rig.seed, 500 + number])
things = {}
while "other" not in things:
    things = draw_scene(random, sys.argv[4])
target = things["target"]
side = target["size"][0]
# Of the target's colour: one just like it, one half as large again, and one of another form.
other_form = [side] * 3 if target["size"][1] > side else [side, 1.6 * side, side]
things |= {
    "twin": dict(target),
    "larger": target | {"size": [1.5 * each for each in target["size"]]},
    "unlike": target | {"kind": "box", "size": other_form},
}
AWAY = {name: [-0.6, 0.2 * at - 0.6] for at, name in enumerate(things)}
things = {name: thing | {"at": AWAY[name]} for name, thing in things.items()}
if not (folder / "mine.thea" / "calibration.json").exists():
    calibrate(rig, folder)
(folder / "mine.thea" / "objects.json").unlink(missing_ok=True)


def places_for(names):
    radii = np.array([max(things[name]["size"][:2]) * (0.5 if name == "bowl" else 0.7) for name in names])
    while True:
        bearing, out = random.uniform(-0.75, 0.75, len(names)), random.uniform(0.13, 0.23, len(names))
        places = np.c_[0.039 + out * np.cos(bearing), out * np.sin(bearing)]
        apart = np.linalg.norm(places[:, None] - places, axis=2) + np.eye(len(names))
        if (apart > np.add.outer(radii, radii) + 0.02).all():
            return dict(zip(names, places, strict=True))


with opened(rig, things, folder) as (world, stepped):
    robot, arm, lifted = stepped.robot, stepped.arm, set()
    world.on_step = lambda: lifted.update(name for name in things if world.is_lifted(name))

    @robot.motion(by_hand=True)
    def lay_out(names: list[str]):
        """Puts these on the table, and the rest far away. Gives a point on each, 2 px off."""
        yield from arm.grip(0.03)
        yield from park(arm, "front")
        for name, at in (AWAY | places_for(names)).items():
            turn = random.uniform(0, math.pi)
            world.put(name, [*at, things[name]["size"][2] / 2])
            world.data.joint(name).qpos[3:] = [math.cos(turn / 2), 0, 0, math.sin(turn / 2)]
        world.run(0.5)
        lifted.clear()
        return {"success": True, **{name: point_at(world, name, random) for name in names}}

    @robot.read
    def score():
        """By the simulator's own state."""
        return {"success": True, "is_in": bool(world.is_in("target", "bowl")), "lifted": sorted(lifted)}

    for tool in robot._tools.values():
        tool.hz = None
    robot.halt(world.stop)
    robot.serve()
