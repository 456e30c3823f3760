"""The trial of test/arm on the emulated SO-101, through LeRobot's driver: so101_trial.py COMMANDS SEED [ZEROS_DEG]"""

import json
import math
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import mujoco
import numpy as np
from follower import BOX, JOINTS, KEEP_OUT, SOLID, Follower, add_block, scene_of
from plugged import plugged_in
from trial import run_trial

# The URDF's `gripper_frame_link`, in the frame of the gripper.
TIP = [-0.0079, -0.000218, -0.098127]


class So101:
    names, near_m = JOINTS[:5], 0.015
    box_centres, box_sides = ([0.14, -0.25], [0.32, 0.25]), ([0.04, 0.04, 0.04], [0.1, 0.1, 0.16])
    thing_size, thing_grasp, open_percent, thing_yaw_deg = (0.025, 0.025, 0.06), (0.2, 0, 0.045), 45, None

    def __init__(self, workspace, zeros_deg):
        spec = scene_of(workspace["floor_m"])
        for name, each in workspace["keep_out"].items():
            low, high = np.array(each["box"])
            spec.worldbody.add_geom(name=name, type=BOX, pos=(low + high) / 2, size=(high - low) / 2, contype=3)
        add_block(spec, "thing", (0.9, 0.9), self.thing_size)
        self.follower = Follower(spec, [0, -30, 20, 60, 0, 10], powered=True, zeros_deg=zeros_deg, on_write=self.note)
        self.model, self.data = self.follower.model, self.follower.data
        self.oracle = mujoco.MjData(self.model)
        self.boxes = [self.model.geom(name).id for name in workspace["keep_out"]]
        self.floor, self.thing = self.model.geom("floor").id, self.model.geom("thing").id
        links = (self.model.geom_group == 2) & (self.model.geom_conaffinity == KEEP_OUT)
        self.links = np.flatnonzero(links & (self.model.geom_bodyid != self.model.body("shoulder").id))
        self.time, self.touched, self.sent, self.track, self.is_carrying = 0.0, [], [], [], False
        self.run(0.5)

    def note(self, *write):
        self.sent.append(write)

    def add_thing(self):
        position, _, jaws = self.tip()
        self.data.joint("thing").qpos[:3] = [*(position + 0.016 * jaws)[:2], self.thing_size[2] / 2]

    def gap(self):
        return 0.077 * (self.data.joint("gripper").qpos[0] + math.radians(10))

    def tip(self, data=None):
        hand = (data or self.data).body("gripper")
        axes = hand.xmat.reshape(3, 3)
        return hand.xpos + axes @ TIP, -axes[:, 2].copy(), axes[:, 0].copy()

    def run(self, seconds):
        for _ in range(max(1, round(seconds * 240))):
            self.follower.step()
            self.time += 1 / 240
            for pair, depth in zip(self.data.contact.geom.tolist(), self.data.contact.dist.tolist(), strict=True):
                if self.thing in pair and (not self.is_carrying or (self.floor in pair and depth > -0.001)):
                    continue
                if depth < 0 and any(geom == self.floor or geom in self.boxes for geom in pair):
                    bodies = [
                        self.model.geom(geom).name or self.model.body(self.model.geom_bodyid[geom]).name
                        for geom in pair
                    ]
                    self.touched.append((self.time, *bodies, depth))
        self.track.append((self.time, self.tip()[0]))

    def put(self, q):
        self.oracle.qpos[:] = 0
        self.oracle.qpos[self.follower.motors] = [*q, self.data.joint("gripper").qpos[0]]
        self.oracle.joint("thing").qpos[:] = [2, 2, 2, 1, 0, 0, 0]
        mujoco.mj_kinematics(self.model, self.oracle)

    def room_at(self, q):
        """The least distance to a box and to the floor at those joints, or None if the arm would be in itself."""
        model, oracle = self.model, self.oracle
        self.put(q)
        mujoco.mj_collision(model, oracle)
        if any((model.geom_contype[pair] == SOLID).all() for pair in oracle.contact.geom):
            return None
        geoms = [*self.links]
        if self.is_carrying:
            now, then = self.data.body("gripper"), oracle.body("gripper")
            turn = then.xmat.reshape(3, 3) @ now.xmat.reshape(3, 3).T
            oracle.geom_xpos[self.thing] = then.xpos + turn @ (self.data.geom_xpos[self.thing] - now.xpos)
            oracle.geom_xmat[self.thing] = (turn @ self.data.geom_xmat[self.thing].reshape(3, 3)).ravel()
            geoms.append(self.thing)

        def least(others):
            return min(mujoco.mj_geomDistance(model, oracle, a, b, 0.1, None) for a in geoms for b in others)

        return least(self.boxes), least([self.floor])

    def draw(self, random):
        """Joints that put the tip over the table, pointing level or down, and the pose of the tip there."""
        while True:
            q = np.radians(random.uniform([-80, -90, -85, -85, -120], [80, 90, 85, 90, 120]))
            self.put(q)
            position, approach, jaws = self.tip(self.oracle)
            outward = position[:2] - [0.0388, 0]
            is_ahead = outward[0] > 0 and np.linalg.norm(outward) > 0.1 and approach[:2] @ outward > 0
            if is_ahead and -0.03 < position[2] < 0.3 and approach[2] < 0:
                return q, (position, approach, jaws)

    def place_of(self, position, approach, jaws):
        yaw_deg = math.degrees(math.atan2(jaws[1], jaws[0])) % 180 - 90
        angles = {"pitch_deg": math.degrees(math.asin(approach[2])), "yaw_deg": yaw_deg}
        return dict(zip(("x_m", "y_m", "z_m"), position, strict=True)) | angles


@contextmanager
def so101_in(workspace, zeros_deg=(0,) * 6):
    with tempfile.TemporaryDirectory() as folder, plugged_in(So101(workspace, zeros_deg), Path(folder)) as rig:
        rig.workspace = workspace
        yield rig


if __name__ == "__main__":
    commands, seed, most_deg = int(sys.argv[1]), int(sys.argv[2]), float((sys.argv[3:] or [0])[0])
    zeros = np.random.default_rng(seed)

    def open_rig(workspace):
        return so101_in(workspace, [*zeros.uniform(-most_deg, most_deg, 5), 0])

    print("\n" + json.dumps(run_trial(open_rig, So101, commands, seed)), flush=True)
