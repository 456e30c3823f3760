"""Picks and stacks on PyBullet's Panda with depth, scored by the simulator: panda_trial.py FIRST_RIG RIGS SCENES

Each rig's camera is placed at random, and calibrated. Pointing is scripted: the object's centre, 2 px off.
"""

import colorsys
import json
import math
import sys
import tempfile
from contextlib import contextmanager

import numpy as np
import pybullet as p
from panda import Panda
from rig import attach
from stepped import attempt, off_by_two
from thea_robot.arm.hands.park import park

WIDTH, HEIGHT, NEAR_M, FAR_M = 320, 240, 0.1, 4
MISHAPS = ["dropped", "taken_late"]


class Table(Panda):
    def __init__(self, seed):
        super().__init__()
        random = np.random.default_rng([seed, 0])
        bearing, elevation = np.radians([random.uniform(-70, 70), random.uniform(40, 60)])
        way = [math.cos(bearing) * math.cos(elevation), math.sin(bearing) * math.cos(elevation), math.sin(elevation)]
        target = np.array([0.48, 0, 0.08])
        self.view = p.computeViewMatrix(target + random.uniform(0.85, 1.0) * np.array(way), target, [0, 0, 1])
        self.lens = p.computeProjectionMatrixFOV(random.uniform(48, 58), WIDTH / HEIGHT, NEAR_M, FAR_M)
        self.p.changeVisualShape(self.floor, -1, rgbaColor=[0.7, 0.62, 0.5, 1])
        self.random, self.bodies, self.on_step = random, {}, None

    def add(self, name, at, size, hue, yaw=0.0, *, hollow=False):
        colour, (a, b, height) = [*colorsys.hsv_to_rgb(hue % 1, 0.85, 0.9), 1], np.divide(size, 2)
        parts = [((0, 0, 0), (a, b, height))]
        if hollow:
            walls = [((a * side, 0, 0), (0.003, b, height)) for side in (-1, 1)]
            parts = [
                ((0, 0, 0.003 - height), (a, b, 0.003)),
                *walls,
                *(((0, b * side, 0), (a, 0.003, height)) for side in (-1, 1)),
            ]
        places, halves = np.array(parts, float).transpose(1, 0, 2).tolist()
        kinds = [p.GEOM_BOX] * len(parts)
        solid = self.p.createCollisionShapeArray(kinds, halfExtents=halves, collisionFramePositions=places)
        drawn = self.p.createVisualShapeArray(kinds, halfExtents=halves, visualFramePositions=places)
        turn = p.getQuaternionFromEuler([0, 0, yaw])
        body = self.p.createMultiBody(0.3 if hollow else 0.05, solid, drawn, [*at, height], turn)
        self.p.changeVisualShape(body, -1, rgbaColor=colour)
        self.p.changeDynamics(body, -1, lateralFriction=1, spinningFriction=0.01)
        self.bodies[name] = body

    def run(self, seconds):
        super().run(seconds)
        if self.on_step:
            self.on_step()

    def frame(self):
        """The depth has a millimetre of noise."""
        _, _, rgba, buffer, _ = self.p.getCameraImage(WIDTH, HEIGHT, self.view, self.lens, shadow=1)
        depth = FAR_M * NEAR_M / (FAR_M - (FAR_M - NEAR_M) * np.reshape(buffer, (HEIGHT, WIDTH)))
        rgb = np.reshape(rgba, (HEIGHT, WIDTH, 4))[..., :3] + self.random.normal(0, 2, (HEIGHT, WIDTH, 3))
        return np.clip(rgb, 0, 255).astype(np.uint8), depth + self.random.normal(0, 0.001, depth.shape)

    def where(self, name):
        return np.array(self.p.getBasePositionAndOrientation(self.bodies[name])[0])

    def pixel_of(self, point):
        x, y, _, w = np.append(point, 1) @ np.reshape(self.view, (4, 4)) @ np.reshape(self.lens, (4, 4))
        return np.array([(1 + x / w) * WIDTH / 2, (1 - y / w) * HEIGHT / 2 - 1])

    def point_at(self, name, random):
        u, v = self.pixel_of(self.where(name)) + off_by_two(random)
        return {"camera": "front", "u": u, "v": v, "label": name}


@contextmanager
def opened(seed, folder):
    table = Table(seed)
    yield table, attach(table, folder, cameras={"front": table.frame})
    table.close()


def calibrate(seed, folder):
    with opened(seed, folder) as (table, rig):
        report = rig.call("calibrate_camera", camera="front")
        if report["success"]:
            places = np.array([[x, y, 0.02] for x in (0.4, 0.6) for y in (-0.2, 0.2)])
            sight = rig.arm.eyes.look("front")
            found = sight.view.at_height(np.array([table.pixel_of(each) for each in places]), sight.table_m + 0.02)
            report["true_mm"] = np.round(1000 * np.linalg.norm(found - places, axis=1), 1).tolist()
        return report | {"arm_sec": round(table.time)}


def spread(random, radii):
    while True:
        places = random.uniform([0.36, -0.24], [0.62, 0.24], (len(radii), 2))
        apart = np.linalg.norm(places[:, None] - places, axis=2) + np.eye(len(radii))
        if (apart > np.add.outer(radii, radii) + 0.01).all():
            return places


def run_scene(seed, folder, number, job, mishap=None):
    random = np.random.default_rng([seed, 1 + number, job == "stack", bool(mishap)])
    record = {"rig": seed, "scene": number, "job": job, "mishap": mishap, "verdicts": [], "false": 0}
    for stale in ("objects", "held"):
        (folder / f"{stale}.json").unlink(missing_ok=True)
    with opened(seed, folder) as (table, rig):
        hue, sides = random.random(), random.uniform(0.035, 0.05, 3)
        for at, place in enumerate(spread(random, [0.035] * 3 + [0.11] * (job == "bowl"))):
            if at < 3:
                table.add("abc"[at], place, [sides[at]] * 3, hue + at / 4, random.uniform(0, math.pi))
            else:
                table.add("bowl", place, [0.15, 0.15, 0.05], hue + 0.75, random.uniform(0, math.pi), hollow=True)
        rig.run(lambda: park(rig.arm, "front"))

        def rests(name, support):
            off = table.where(name) - table.where(support)
            return np.linalg.norm(off[:2]) < (0.075 if support == "bowl" else 0.025) and (support == "bowl") == (
                off[2] < 0.025
            )

        def strike():
            is_due = (
                table.where("a")[2] > 0.07 and random.random() < 0.03
                if mishap == "dropped"
                else math.dist(table.tip()[0], table.where("a")) < 0.08
            )
            if is_due:
                table.p.resetBasePositionAndOrientation(table.bodies["a"], [0.75, 0.4, 0.03], [0, 0, 0, 1])
                table.on_step = None

        table.on_step = strike if mishap else None
        moves = [("a", "bowl")] if job == "bowl" else [("b", "a"), ("c", "b")]
        for name, support in moves:
            for tool, key, at in (("pick_object", "target", name), ("place_object", "destination", support)):
                verdict = attempt(rig, tool, **{key: table.point_at(at, random)})
                is_true = table.where(name)[2] > 0.06 if tool == "pick_object" else rests(name, support)
                record["verdicts"].append([tool, verdict.status, bool(is_true), verdict.evidence])
                record["false"] += verdict.status == "success" and not is_true
                if verdict.status in ("failure", "refused"):
                    return record | {"done": False}
        table.run(1)
        return record | {"done": all(bool(rests(*move)) for move in moves)}


if __name__ == "__main__":
    from pathlib import Path

    first, rigs, scenes = map(int, sys.argv[1:4])
    for seed in range(first, first + rigs):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            report = calibrate(seed, folder)
            print("\n" + json.dumps({"rig": seed, **report}), flush=True)
            jobs = [(number, "bowl", None) for number in range(scenes)] + [(0, "stack", None), (1, "stack", None)]
            for job in [*jobs, *((0, "bowl", each) for each in MISHAPS)] if report["success"] else []:
                print("\n" + json.dumps(run_scene(seed, folder, *job)), flush=True)
