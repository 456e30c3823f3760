"""PyBullet's Panda among solid boxes. It keeps its own record of what touched, and of how fast it went."""

import math
from pathlib import Path

import numpy as np
import pybullet as p
import pybullet_data
from pybullet_utils.bullet_client import BulletClient

URDF = Path(pybullet_data.getDataPath()) / "franka_panda/panda.urdf"
NAMES = [f"panda_joint{number}" for number in range(1, 8)]
ARM, FINGERS, TIP = list(range(7)), [9, 10], 11
HOME = [0, -0.4, 0, -2.2, 0, 1.8, 0.785]
STEP_SEC = 1 / 240


class Scene:
    def __init__(self, workspace):
        self.p = BulletClient(p.DIRECT)
        self.arm = self.p.loadURDF(str(URDF), useFixedBase=True)
        self.floor = self.box([-2, -2, -1], [2, 2, workspace.get("floor_m", 0)])
        self.boxes = {self.box(*each["box"]): name for name, each in workspace.get("keep_out", {}).items()}
        self.p.setCollisionFilterPair(self.arm, self.floor, -1, -1, False)
        self.thing = None

    def box(self, low, high, mass=0):
        shape = self.p.createCollisionShape(p.GEOM_BOX, halfExtents=np.subtract(high, low) / 2)
        return self.p.createMultiBody(mass, shape, basePosition=np.add(low, high) / 2)

    def put(self, q, gap):
        for joint, value in zip(ARM + FINGERS, [*q, gap / 2, gap / 2], strict=True):
            self.p.resetJointState(self.arm, joint, value)

    def pose(self):
        return self.p.getLinkState(self.arm, TIP, computeForwardKinematics=True)[4:6]

    def tip(self):
        """Its position, the way in which it points, and the way in which its jaws open."""
        position, quaternion = self.pose()
        axes = np.reshape(p.getMatrixFromQuaternion(quaternion), (3, 3))
        return np.array(position), axes[:, 2], axes[:, 1]


class Panda(Scene):
    names, max_gap_m, gain = NAMES, 0.08, 0.1
    box_centres, box_sides = ([0.35, -0.45], [0.65, 0.45]), ([0.08, 0.08, 0.08], [0.2, 0.2, 0.35])
    thing_at, thing_size, thing_grasp = (0.45, 0), (0.03, 0.03, 0.1), (0.45, 0, 0.08)
    near_m, open_percent, thing_yaw_deg = 0.005, 100, 0

    def __init__(self, workspace=None, q=HOME):
        super().__init__(workspace or {})
        self.oracle = Scene(workspace or {})
        self.p.setGravity(0, 0, -9.8)
        self.put(q, 0.08)
        # One motor drives both fingers, and they have rubber pads.
        gear = self.p.createConstraint(self.arm, 9, self.arm, 10, p.JOINT_GEAR, [1, 0, 0], [0, 0, 0], [0, 0, 0])
        self.p.changeConstraint(gear, gearRatio=-1, erp=0.1, maxForce=100)
        for finger in FINGERS:
            self.p.changeDynamics(self.arm, finger, lateralFriction=2, spinningFriction=1)
        self.time, self.touched, self.sent, self.track, self.is_carrying = 0.0, [], [], [], False
        self.stop()
        self.grip(0.08)

    def close(self):
        self.p.disconnect()
        self.oracle.p.disconnect()

    def add_thing(self, at=None, size=None):
        (x, y), (a, b, height) = at or self.thing_at, size or self.thing_size
        corners = [x - a / 2, y - b / 2, 0], [x + a / 2, y + b / 2, height]
        self.thing, self.oracle.thing = self.box(*corners, mass=0.03), self.oracle.box(*corners)
        self.p.changeDynamics(self.thing, -1, lateralFriction=2, spinningFriction=0.1)

    def joints(self):
        return dict(zip(NAMES, (state[0] for state in self.p.getJointStates(self.arm, ARM)), strict=True))

    def send(self, joints):
        self.sent.append([joints[name] for name in NAMES])
        self.drive(self.sent[-1])

    def drive(self, q):
        forces, gains = [87] * 4 + [12] * 3, [self.gain] * 7
        self.p.setJointMotorControlArray(self.arm, ARM, p.POSITION_CONTROL, q, forces=forces, positionGains=gains)

    def stop(self):
        self.drive([*self.joints().values()])

    def grip(self, gap_m):
        self.p.setJointMotorControlArray(self.arm, FINGERS, p.POSITION_CONTROL, [gap_m / 2] * 2, forces=[40, 40])

    def gap(self):
        return sum(state[0] for state in self.p.getJointStates(self.arm, FINGERS))

    def run(self, seconds):
        for _ in range(max(1, round(seconds / STEP_SEC))):
            self.p.stepSimulation()
            self.time += STEP_SEC
            for body in [self.arm, self.thing] if self.is_carrying else [self.arm]:
                for contact in self.p.getContactPoints(body):
                    # A thing that is set down touches the table, and sinks a little into it.
                    depth = 0.001 if body == self.thing and contact[2] == self.floor else 0
                    if contact[8] < -depth and (contact[2] == self.floor or contact[2] in self.boxes):
                        self.touched.append(
                            (self.time, body, contact[3], self.boxes.get(contact[2], "floor"), contact[8])
                        )
        self.track.append((self.time, self.tip()[0]))

    def room_at(self, q):
        """The least distance to a box and to the floor at those joints, or None if the arm would be in itself."""
        oracle = self.oracle
        oracle.put(q, self.gap())
        bodies = [oracle.arm]
        if self.is_carrying:
            in_hand = p.multiplyTransforms(
                *p.invertTransform(*self.pose()), *self.p.getBasePositionAndOrientation(self.thing)
            )
            oracle.p.resetBasePositionAndOrientation(oracle.thing, *p.multiplyTransforms(*oracle.pose(), *in_hand))
            bodies.append(oracle.thing)
        own = oracle.p.getClosestPoints(oracle.arm, oracle.arm, 0)
        if any(min(each[4], 6) - min(each[3], 6) >= 3 for each in own):
            return None

        def least(others):
            pairs = [each for a in bodies for b in others for each in oracle.p.getClosestPoints(a, b, 0.1)]
            return min((each[8] for each in pairs if each[1] != oracle.arm or each[3] > 0), default=0.1)

        return least(oracle.boxes), least([oracle.floor])

    def draw(self, random):
        """Joints at which the jaws are level, over the table, and the pose of the tip there."""
        while True:
            q = random.uniform([-1.3, -0.5, -0.6, -2.8, -0.8, 1.0, 0], [1.3, 1.5, 0.6, -0.7, 0.8, 3.6, 0])
            self.oracle.put(q, 0)
            position, approach, jaws = self.oracle.tip()
            if -0.03 < position[2] < 0.45 and approach[2] < 0:
                q[6] = math.atan(-jaws[2] / np.cross(approach, jaws)[2])
                self.oracle.put(q, 0)
                return q, self.oracle.tip()

    def place_of(self, position, approach, jaws):
        yaw = math.atan2(approach[1], approach[0])
        angles = {"pitch_deg": math.degrees(math.asin(approach[2])), "yaw_deg": math.degrees(yaw)}
        return dict(zip(("x_m", "y_m", "z_m"), position, strict=True)) | angles
