"""Seeded commands among seeded boxes, scored by the simulator alone: python trial.py COMMANDS SEED"""

import json
import math
import sys
import time
from collections import Counter

import numpy as np
from thea_robot.arm import BlockedError, RefusedError
from thea_robot.arm.planner import Planner

PER_SCENE = 25
SPEED_WINDOW = 6


def draw_workspace(kind, random, carries):
    """Up to three boxes on the table, clear of where the arm starts and of the thing that it picks up."""
    keep_out, count = {}, random.integers(1, 4)
    while len(keep_out) < count:
        centre, sides = random.uniform(*kind.box_centres), random.uniform(*kind.box_sides)
        if abs(centre[1]) - sides[1] / 2 > kind.box_sides[1][1] * 0.75:
            box = [[*(centre - sides[:2] / 2), 0], [*(centre + sides[:2] / 2), sides[2]]]
            keep_out[f"box_{len(keep_out)}"] = {"box": box, "slow_within_m": random.uniform(0, 0.06)}
    return {"floor_m": 0 if carries else random.choice([0, 0.01]), "keep_out": keep_out}


def wild_policy(rig, random, towards):
    """Jumps between far targets, with noise, and is drawn into a box or the table."""
    arm, names = rig.arm, rig.simulator.names
    target = towards
    for _ in range(90):
        if random.random() < 0.04:
            target = towards if random.random() < 0.5 else random.uniform(arm.model.lower, arm.model.upper)
        q = np.clip(target + random.normal(0, 0.1, len(names)), arm.model.lower, arm.model.upper)
        gap_m = None if rig.simulator.is_carrying else random.uniform(0, arm.drive.gap_of(1))
        arm.send(dict(zip(names, q, strict=True)), gap_m, slide=True)
        yield


def draw_target(simulator, random, forbidden):
    while True:
        q, pose = simulator.draw(random)
        room = simulator.room_at(q)
        if room and (min(room) < 0) == forbidden:
            return q, pose, room


def command(rig, random, tally, failures):
    simulator, margins = rig.simulator, rig.arm.drive.tuning.margins
    kind = random.choice(["place", "joints", "policy"], p=[0.5, 0.25, 0.25])
    q, pose, room = draw_target(simulator, random, kind == "policy" or random.random() < 0.15)
    tally[kind] += 1
    before, status = len(simulator.sent), "failure"
    try:
        if kind == "policy":
            rig.run(lambda: wild_policy(rig, random, q))
        elif kind == "joints":
            status = rig.call("move_joints", **dict(zip(simulator.names, np.degrees(q), strict=True))).status
        else:
            status = rig.call("move_gripper_to", **simulator.place_of(*pose)).status
    except (RefusedError, BlockedError) as error:
        status = f"{type(error).__name__}: {error}"
        tally["stopped_policies"] += kind == "policy"
        tally["refused_after_moving"] += (
            isinstance(error, RefusedError) and kind != "policy" and len(simulator.sent) > before
        )
    simulator.run(0.1)
    if kind == "policy":
        return
    position, approach, _ = simulator.tip()
    is_there = np.linalg.norm(position - pose[0]) < simulator.near_m and approach @ pose[1] > math.cos(math.radians(8))
    tally["false_successes"] += status == "success" and not is_there
    # Every target whose end is free counts as having a free way, which can only lower the share that is reached.
    for name, counts in (("free", min(room) > 0), ("clear", room[0] > margins.box_m and room[1] > margins.floor_m)):
        tally[name] += counts
        tally[f"{name}_reached"] += counts and status == "success" and is_there
    if min(room) > 0 and status != "success":
        failures.append(f"{kind} {np.round(room, 3)}: {status}")


def run_trial(open_rig, kind, commands, seed):
    tally, failures, touched, speeds, planning = Counter(), [], [], [0], []
    for name in ("to_place", "to_joints"):
        setattr(Planner, name, timed(getattr(Planner, name), planning))
    for scene in range(math.ceil(commands / PER_SCENE)):
        random = np.random.default_rng([seed, scene])
        carries = scene % 2 == 1
        with open_rig(draw_workspace(kind, random, carries)) as rig:
            simulator = rig.simulator
            if carries:
                pick_up(rig)
            for _ in range(min(PER_SCENE, commands - scene * PER_SCENE)):
                command(rig, random, tally, failures)
                tally["carrying"] += simulator.is_carrying
                simulator.is_carrying &= simulator.gap() > 0.02
            if simulator.touched:
                touched.append(f"scene {scene}: {min(simulator.touched, key=lambda each: each[-1])}")
            track = simulator.track
            pairs = zip(track, track[SPEED_WINDOW:], strict=False)
            speeds += [np.linalg.norm(b - a) / (later - at) for (at, a), (later, b) in pairs]
    return {
        **{key: int(count) for key, count in tally.items()},
        "deepest_contacts": touched,
        "top_speed_m_per_sec": round(max(speeds), 3),
        "plan_sec": {f"p{share}": round(np.percentile(planning, share), 3) for share in (50, 95, 100)},
        "failures": failures,
    }


def pick_up(rig):
    simulator = rig.simulator
    x_m, y_m, z_m = simulator.thing_grasp
    rig.call("set_gripper", percent_open=simulator.open_percent)
    rig.call("move_gripper_to", x_m=x_m, y_m=y_m, z_m=z_m, pitch_deg=-90, yaw_deg=simulator.thing_yaw_deg)
    simulator.add_thing()
    assert "holds something" in rig.call("set_gripper", percent_open=0).evidence
    simulator.is_carrying = True


def timed(function, times):
    def wrapper(*arguments):
        start = time.perf_counter()
        try:
            return function(*arguments)
        finally:
            times.append(time.perf_counter() - start)

    return wrapper


if __name__ == "__main__":
    from panda import Panda
    from rig import panda_in

    print("\n" + json.dumps(run_trial(panda_in, Panda, int(sys.argv[1]), int(sys.argv[2]))), flush=True)
