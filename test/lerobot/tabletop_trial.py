"""Picks on the emulated SO-101, scored by the simulator: tabletop_trial.py FIRST_RIG RIGS SCENES [wrist]

Each rig has its own camera, light, table and wrong zeros. Pointing is scripted: the object's centre, 2 px off.
"""

import json
import math
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from plugged import plugged_in
from stepped import attempt, off_by_two
from tabletop import TABLE_M, Rig, Tabletop, colour
from thea_robot.arm.hands.park import park

KINDS = ["plain", "textured", "plain", "dull", "close"]
MISHAPS = ["dropped", "taken_away", "taken_late"]


@contextmanager
def opened(rig, things, folder, **more):
    world = Tabletop(rig, things, **more)
    with plugged_in(world, folder, front=(world.picture, rig.on_wrist)) as stepped:
        yield world, stepped
        stepped.arm.eyes.cameras["front"].lane.submit(lambda: world.renderer and world.renderer.close()).result()


def calibration_error_mm(world, rig):
    """The arm is sent to where its camera puts each of some points on the table. This is how far off it truly is."""
    errors = []
    for x, y in ((0.17, -0.09), (0.24, -0.06), (0.2, 0), (0.24, 0.06), (0.17, 0.09)):
        if world.rig.on_wrist:
            rig.call("move_gripper_to", x_m=0.9 * x, y_m=0.9 * y, z_m=0.09, pitch_deg=-72)
        sight = rig.arm.eyes.look("front")
        x_m, y_m, _ = sight.view.at_height(world.pixel_of([x, y, TABLE_M + 0.015]), sight.table_m + 0.015)
        rig.call("move_gripper_to", x_m=x_m, y_m=y_m, z_m=sight.table_m + 0.015, pitch_deg=-85)
        errors.append(1000 * math.dist(world.true_tip(), [x, y, TABLE_M + 0.015]))
        rig.call("move_gripper_by", dz_m=0.03)
    return errors


def clicks_for(world, rig, views):
    """A scripted person, who is 2 px off, and says so where the fingertips are hidden."""
    random, clicks = np.random.default_rng(0), []
    for index in range(views):
        (picture,) = rig.call("calibration_view", camera="front", index=index)[1].values()
        pixel = world.fingertips_in[np.asarray(picture)[::40, ::40].tobytes()]
        clicks.append(None if pixel is None else (pixel + off_by_two(random)).tolist())
    return clicks


def calibrate(rig, folder):
    with opened(rig, {}, folder, page=rig.on_wrist) as (world, stepped):
        start = time.process_time()
        report = stepped.call("calibrate_camera", camera="front")
        if "views" in report:
            report = stepped.call(
                "calibrate_camera", camera="front", clicks=clicks_for(world, stepped, report["views"])
            )
            report["clicked"] = True
        report |= {"arm_sec": round(world.time), "cpu_sec": round(time.process_time() - start)}
        return report | (
            {"true_mm": np.round(calibration_error_mm(world, stepped), 1).tolist()} if report["success"] else {}
        )


def draw_scene(random, kind):
    def free_place(radius):
        while True:
            bearing, out = random.uniform(-0.75, 0.75), random.uniform(0.13, 0.23)
            at = np.array([0.039 + out * math.cos(bearing), out * math.sin(bearing)])
            if all(
                math.dist(at, each["at"]) > radius + max(each["size"][:2]) * 0.7 + 0.035 for each in things.values()
            ):
                return at
            if random.random() < 0.002:
                return None

    def block(hue, at=None):
        side = random.uniform(0.024, 0.036)
        shape = random.choice(["cube", "cube", "bar", "cylinder"])
        size = [side, side * (1.6 if shape == "bar" else 1), side]
        look = {
            "rgba": colour(random, hue),
            "yaw": random.uniform(0, math.pi),
            "at": free_place(0.025) if at is None else at,
        }
        return {"kind": "cylinder" if shape == "cylinder" else "box", "size": size, **look}

    things, hue, across = {}, random.random(), random.uniform(0.09, 0.12)
    things["bowl"] = {
        "kind": "bowl",
        "at": free_place(across / 2),
        "size": [across, across, random.uniform(0.03, 0.042)],
        "rgba": colour(random, hue + 0.5),
    }
    target = things["target"] = block(hue)
    if target["at"] is None:
        return draw_scene(random, kind)
    if kind == "dull":
        target["rgba"] = colour(random, hue, dull=True)
    if kind == "textured":
        colours = np.array([colour(random, hue + each)[:3] for each in (0, 0.15, 0.3)])
        target["texture"] = np.kron(colours[random.integers(0, 3, (4, 4))], np.ones((8, 8, 1)))
    other = block(hue + 0.25 * random.choice([-1, 1]))
    if kind == "close":
        # Side by side along its length, from 2 to 12 mm apart.
        out = (target["size"][1] + other["size"][1]) / 2 + random.uniform(0.002, 0.012)
        other |= {
            "yaw": target["yaw"],
            "at": target["at"] + out * np.array([-math.sin(target["yaw"]), math.cos(target["yaw"])]),
        }
        if math.dist(other["at"], things["bowl"]["at"]) < across / 2 + 0.04:
            return draw_scene(random, kind)
    return things if other["at"] is None else things | {"other": other}


def point_at(world, name, random):
    u, v = world.pixel_of(world.where(name)) + off_by_two(random)
    return {"camera": "front", "u": u, "v": v, "label": name}


def arrange_mishap(world, rig, mishap, random):
    """Once, at a moment that the arm cannot know."""
    after = world.time + random.uniform(0.2, 1.5)

    def strike():
        near = np.linalg.norm(world.true_tip() - world.where("target")) < 0.07
        due = {
            "dropped": world.is_lifted("target") and random.random() < 0.02,
            "taken_away": world.time > after,
            "taken_late": near,
        }
        if due[mishap]:
            world.put(
                "target", [0.3, 0.16 * np.sign(random.normal()), 0.03] if mishap == "dropped" else [-0.6, 0.6, 0.03]
            )
            world.on_step = None

    world.on_step = strike


def run_scene(rig, folder, number, mishap=None):
    random = np.random.default_rng([rig.seed, 1 + number, bool(mishap)])
    kind = KINDS[number % len(KINDS)]
    for stale in ("objects", "held"):
        (folder / "mine.thea" / f"{stale}.json").unlink(missing_ok=True)
    record = {
        "rig": rig.seed,
        "scene": number,
        "kind": kind,
        "mishap": mishap,
        "tries": None,
        "verdicts": [],
        "false": 0,
    }
    with opened(rig, draw_scene(random, kind), folder) as (world, stepped):
        stepped.run(lambda: park(stepped.arm, "front"))
        if mishap:
            arrange_mishap(world, stepped, mishap, random)
        for tries in (1,) if mishap else (1, 2, 3):
            for tool, key, name in (("pick_object", "target", "target"), ("place_object", "destination", "bowl")):
                if tool == "pick_object" and stepped.arm.holds():
                    continue
                if rig.on_wrist:
                    # As a model would, it first looks about where the thing is.
                    near = world.where(name) + random.uniform(-0.015, 0.015, 3)
                    stepped.run(lambda near=near: park(stepped.arm, "front", [near]))
                verdict = attempt(stepped, tool, **{key: point_at(world, name, random)})
                is_true = world.is_lifted("target") if tool == "pick_object" else world.is_in("target", "bowl")
                record["verdicts"].append([tool, verdict.status, bool(is_true), verdict.evidence])
                record["false"] += verdict.status == "success" and not is_true
                if verdict.status in ("failure", "refused"):
                    break
            if world.is_in("target", "bowl") and not stepped.arm.holds():
                record["tries"] = tries
                break
    return record


if __name__ == "__main__":
    first, rigs, scenes = map(int, sys.argv[1:4])
    for seed in range(first, first + rigs):
        with tempfile.TemporaryDirectory() as folder:
            rig = Rig(seed, on_wrist="wrist" in sys.argv)
            report = calibrate(rig, Path(folder))
            print(json.dumps({"rig": seed, **report}), flush=True)
            for number in range(scenes if report["success"] else 0):
                print(json.dumps(run_scene(rig, Path(folder), number)), flush=True)
            if scenes and report["success"]:
                print(json.dumps(run_scene(rig, Path(folder), seed, MISHAPS[seed % len(MISHAPS)])), flush=True)
