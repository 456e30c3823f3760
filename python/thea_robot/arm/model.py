"""The arm's kinematics and shapes, in MuJoCo. Nothing is simulated: MuJoCo only places links and measures them."""

import itertools
import math
import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from thea_robot.arm.urdf import Urdf

Array = NDArray[np.floating[Any]]

HINGE, SLIDE = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)
UP = np.array([0.0, 0, 1])
CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
# Links with fewer joints than this between them touch by design.
APART_JOINTS = 3
WRIST_M = 0.02
SLIDE_M = 0.1
# Of an arm on rails, whose joints say nothing of where it works.
USUAL_SPAN_M = 0.9


@dataclass(frozen=True)
class Tip:
    """A pitch of -90 points down. The yaw is the heading of the gripper: at 0, its jaws open along y."""

    x_m: float
    y_m: float
    z_m: float
    pitch_deg: float
    yaw_deg: float


class Model:
    """`q` is always the joints from the base to the tip, in radians or metres. Hold `lock` from `place` to the read."""

    def __init__(self, urdf: Urdf, tip: str) -> None:
        self.lock = threading.RLock()
        self._mimics = urdf.mimics
        self.mj = self._compile(urdf.spec, tip)
        self.data = mujoco.MjData(self.mj)
        self.tip_body: int = self.mj.body(tip).id
        self._chain = self._joints_to(self.mj, self.tip_body)
        self.names: list[str] = [self.mj.joint(joint).name for joint in self._chain]
        self.turns = self.mj.jnt_type[self._chain] == HINGE
        # A joint with no end is kept to one turn, since a controller may wrap its angle.
        ranges = np.where(self.mj.jnt_limited[self._chain, None], self.mj.jnt_range[self._chain], [-math.pi, math.pi])
        self.lower, self.upper = ranges.T.copy()
        # What a radian stands for, in each joint's own unit.
        self.radian = np.where(self.turns, 1, SLIDE_M)
        self.velocities = np.array([urdf.velocities.get(name) or math.inf for name in self.names])
        # What a calibration adds to each reading.
        self.zeros: Array = np.zeros(len(self.names))
        self._addresses = self.mj.jnt_qposadr[self._chain]
        self._dofs = self.mj.jnt_dofadr[self._chain]
        self._jacobian = np.zeros((6, self.mj.nv))
        self._find_links()
        self._find_fingers()
        self._find_axes()
        self._vertices = {geom: _vertices_of(self.mj, geom) for geom in np.flatnonzero(self.mj.geom_bodyid).tolist()}

    def place(self, q: Array, opening: float = 0.0) -> None:
        """`opening` is that of the fingers, from 0 to 1."""
        self.data.qpos[self._finger_addresses] = self._closed + opening * (self._open - self._closed)
        self.data.qpos[self._addresses] = q + self.zeros
        mujoco.mj_kinematics(self.mj, self.data)

    def pose(self, q: Array) -> tuple[Array, Array]:
        """The tip's position and frame. The first column points out of the gripper, and the second across the jaws."""
        with self.lock:
            self.place(q)
            return self.data.xpos[self.tip_body].copy(), self.data.xmat[self.tip_body].reshape(3, 3) @ self.axes

    def pose_and_jacobian(self, q: Array) -> tuple[Array, Array, Array]:
        with self.lock:
            position, frame = self.pose(q)
            mujoco.mj_comPos(self.mj, self.data)
            mujoco.mj_jacBody(self.mj, self.data, self._jacobian[:3], self._jacobian[3:], self.tip_body)
            return position, frame, self._jacobian[:, self._dofs]

    def tip(self, q: Array) -> Tip:
        position, frame = self.pose(q)
        outward = self.outward(position)
        # The jaws are the same after half a turn.
        yaw = outward + wrapped(heading_of(frame[:, 1]) - math.pi / 2 - outward, math.pi)
        pitch = pitch_of(frame[:, 0], yaw if len(q) >= 6 else outward)
        if not math.radians(-120.5) <= pitch <= math.radians(90.5) and len(q) >= 6:
            pitch, yaw = wrapped(math.pi - pitch), yaw + math.pi
        x, y, z = map(float, position)
        return Tip(x, y, z, math.degrees(pitch), math.degrees(wrapped(yaw)))

    def outward(self, position: Array) -> float:
        """The heading from the first joint to that position."""
        return heading_of(position - self.shoulder)

    def corners(self) -> Array:
        """Of the box round each moving shape, as last placed."""
        turned = self._corners @ self.data.geom_xmat[self.geoms].reshape(-1, 3, 3).transpose(0, 2, 1)
        return np.asarray(turned + self.data.geom_xpos[self.geoms, None])

    def shapes(self, q: Array, opening: float) -> dict[int, Array]:
        """The corners of each shape, the base's too."""
        with self.lock:
            self.place(q, opening)
            turns, places = self.data.geom_xmat.reshape(-1, 3, 3), self.data.geom_xpos
            return {geom: own @ turns[geom].T + places[geom] for geom, own in self._vertices.items()}

    def fingertips(self) -> Array:
        """Where the closed fingers end, in the tip's frame."""
        q = np.zeros(len(self.names))
        (position, frame), shapes = self.pose(q), self.shapes(q, 0)
        hand = np.concatenate([shapes[geom] for geom in self.geoms[self.hand_geoms]])
        return np.array([((hand - position) @ frame[:, 0]).max(), 0, 0])

    def cast(self, q: Array, opening: float, origin: Array, rays: Array) -> Array:
        """How far along each ray the arm is, or NaN."""
        hit, own = np.zeros(1, np.int32), np.array([1, 0, 0, 0, 0, 0], np.uint8)
        with self.lock:
            self.place(q, opening)
            found = np.array([mujoco.mj_ray(self.mj, self.data, origin, ray, own, 1, -1, hit) for ray in rays])
        return np.where(found > 0, found, np.nan)

    @cached_property
    def span_m(self) -> float:
        """How far the tip can be from the first joint's axis."""
        if not self.turns[0]:
            return USUAL_SPAN_M
        poses = np.random.default_rng(0).uniform(self.lower, self.upper, (2000, len(self.names)))
        return max(float(np.linalg.norm((self.pose(q)[0] - self.shoulder)[:2])) for q in poses)

    def over_table(self, bearing: float, out: float, height_m: float) -> Array:
        """`out` is a share of the span."""
        x, y = self.shoulder[:2] + out * self.span_m * np.array([math.cos(bearing), math.sin(bearing)])
        return np.array([x, y, height_m])

    def work_area(self, height_m: float) -> Array:
        """Points round the part of the table that is in front of the arm."""
        return np.array(
            [self.over_table(bearing, out, height_m) for bearing in (-1, -0.5, 0, 0.5, 1) for out in (0.3, 0.7)]
        )

    def overlap_m(self, q: Array, opening: float) -> float:
        """How deep the arm is in itself."""
        with self.lock:
            self.place(q, opening)
            mujoco.mj_collision(self.mj, self.data)
            return max(0.0, -float(self.data.contact.dist.min())) if self.data.ncon else 0.0

    @staticmethod
    def _joints_to(mj: Any, body: int) -> list[int]:
        joints: list[int] = []
        while body:
            joints[:0] = range(mj.body_jntadr[body], mj.body_jntadr[body] + mj.body_jntnum[body])
            body = mj.body_parentid[body]
        return joints

    def _compile(self, spec: Any, tip: str) -> Any:
        plain = spec.compile()
        links = [plain.body(body).name for body in range(1, plain.nbody)]
        if tip not in links:
            raise ValueError(f'The URDF has no link named "{tip}". It has: {", ".join(links)}.')
        chain = self._joints_to(plain, plain.body(tip).id)
        if len(chain) < 3 or any(plain.jnt_type[joint] not in (HINGE, SLIDE) for joint in chain):
            raise ValueError(f'"{tip}" must be moved by three or more revolute or prismatic joints, and by no others.')
        depths = {link: len({*self._joints_to(plain, plain.body(link).id)} & {*chain}) for link in links}
        for first, second in itertools.combinations(links, 2):
            if abs(depths[first] - depths[second]) < APART_JOINTS:
                spec.add_exclude(bodyname1=first, bodyname2=second)
        # Stand-ins, which are given the place and size of whatever is being measured.
        for name, kind in (("floor", "PLANE"), ("box", "BOX"), ("held", "BOX")):
            shape = getattr(mujoco.mjtGeom, f"mjGEOM_{kind}")
            spec.worldbody.add_geom(name=f"thea {name}", type=shape, size=[1, 1, 1], contype=0, conaffinity=0, group=5)
        return spec.compile()

    def _find_links(self) -> None:
        """The links that the chain moves, and their shapes, which MuJoCo keeps in the order of the links."""
        mj, chain = self.mj, {*self._chain}
        self._moved_by = {body: self._joints_to(mj, body) for body in range(1, mj.nbody)}
        bodies = [body for body, joints in self._moved_by.items() if chain & {*joints} and mj.body_geomnum[body]]
        if not any(self._chain[-1] in self._moved_by[body] for body in bodies):
            raise ValueError("The URDF gives the arm's last link no shape, so no workspace could bind it.")
        self.links: list[str] = [mj.body(body).name for body in bodies]
        self.geoms = np.flatnonzero(np.isin(mj.geom_bodyid, bodies))
        self.first_geoms = np.searchsorted(mj.geom_bodyid[self.geoms], bodies)
        self._corners = mj.geom_aabb[self.geoms, None, :3] + CORNERS * mj.geom_aabb[self.geoms, None, 3:]
        self.is_box = mj.geom_type[self.geoms] == int(mujoco.mjtGeom.mjGEOM_BOX)
        mujoco.mj_kinematics(mj, self.data)
        shaped = {self._moved_by[body][-1] for body in bodies}
        for joint, after in itertools.pairwise(self._chain):
            if joint not in shaped and np.linalg.norm(self.data.xanchor[after] - self.data.xanchor[joint]) > WRIST_M:
                link = mj.body(mj.jnt_bodyid[joint]).name
                raise ValueError(f"The URDF gives the link {link} no shape, so no workspace could bind it.")
        self.shoulder = self.data.xanchor[self._chain[0]].copy()
        level = np.abs(self.data.xaxis[:, 2]) > 0.9999
        level &= mj.jnt_type == HINGE
        # A link that only turns about the vertical cannot leave the height at which it is mounted.
        self.keeps_height = np.array([level[self._moved_by[body]].all() for body in bodies])
        self.in_hand = np.array([self._chain[-1] in self._moved_by[body] for body in bodies])
        self.hand_geoms = np.repeat(self.in_hand, np.diff([*self.first_geoms, len(self.geoms)]))
        turning = {joint for joint, turns in zip(self._chain, self.turns, strict=True) if turns}
        swung = [body for body, joints in self._moved_by.items() if turning & {*joints}]
        self.reach_m = float(np.linalg.norm(mj.body_pos[swung], axis=1).sum() + 2 * mj.geom_rbound[self.geoms].max())

    def _find_fingers(self) -> None:
        """Every other joint that the arm carries is a finger. It is open at the end where the hand is widest."""
        mj = self.mj
        fingers = sorted({joint for joints in self._moved_by.values() if self._chain[0] in joints for joint in joints})
        fingers = [joint for joint in fingers if joint not in self._chain]
        names = [mj.joint(joint).name for joint in fingers]
        for joint, name in zip(fingers, names, strict=True):
            if self._chain[-1] not in self._moved_by[mj.jnt_bodyid[joint]]:
                raise ValueError(f"The joint {name} moves a link, but is neither on the way to the tip nor a finger.")
        if tied := [name for name in self.names if name in self._mimics]:
            raise ValueError(f"The joint {tied[0]} mimics another, and is on the way to the tip. Choose another tip.")
        self.finger_geoms = {
            geom for geom in self.geoms.tolist() if self._moved_by[mj.geom_bodyid[geom]][-1] in fingers
        }
        # The shapes of each finger, which is all that one joint on the hand carries.
        roots = {geom: self._moved_by[mj.geom_bodyid[geom]][len(self._chain)] for geom in self.finger_geoms}
        self.fingers = [[geom for geom in roots if roots[geom] == root] for root in {*roots.values()}]
        self._finger_addresses = mj.jnt_qposadr[fingers]
        leaders = [name for name in names if name not in self._mimics]
        for name in leaders:
            carriers = [mj.joint(each).name for each in self._moved_by[mj.joint(name).bodyid[0]]]
            if above := [each for each in carriers if each in leaders and each != name]:
                raise ValueError(
                    f"The joint {above[0]} is beyond the tip, but is no finger. Choose a tip that it moves."
                )
        ends = []
        for sides in itertools.islice(itertools.product((0, 1), repeat=len(leaders)), 64):
            values = {name: mj.joint(name).range[side] for name, side in zip(leaders, sides, strict=True)}
            for name, mimic in self._mimics.items():
                values[name] = values.get(mimic.leader, 0) * mimic.multiplier + mimic.offset
            self._closed = self._open = np.array([values[name] for name in names])
            self.place(np.zeros(len(self._chain)))
            hand = self.corners().mean(axis=1)[self.hand_geoms]
            ends.append((float(np.linalg.norm(hand[:, None] - hand, axis=2).sum()), self._open))
        self._closed, self._open = min(ends, key=lambda end: end[0])[1], max(ends, key=lambda end: end[0])[1]

    def _find_axes(self) -> None:
        """URDFs disagree on which axis of the tip points out of the gripper, and on which the jaws open along."""
        rest = np.zeros(len(self._chain))
        self.place(rest, 0.2)
        opened = self.corners()
        self.place(rest)
        position, own = self.data.xpos[self.tip_body], self.data.xmat[self.tip_body].reshape(3, 3)
        behind = [(position - self.data.xanchor[joint]) @ own for joint in reversed(self._chain)]
        along = next((each for each in behind if np.linalg.norm(each) > WRIST_M), np.array([0, 0, 1.0]))
        forward = int(np.abs(along).argmax())
        spread = np.abs((opened - self.corners()) @ own).sum(axis=(0, 1)) + np.array([0, 1e-9, 0])
        spread[forward] = -1
        approach, jaws = np.eye(3)[forward] * np.sign(along[forward]), np.eye(3)[spread.argmax()]
        self.axes = np.array([approach, jaws, np.cross(approach, jaws)]).T


def _vertices_of(mj: Any, geom: int) -> Array:
    """Of a mesh's hull, or else of the box round the shape."""
    mesh = mj.geom_dataid[geom]
    if mesh < 0 or mj.mesh_graphadr[mesh] < 0:
        return np.asarray(mj.geom_aabb[geom, :3] + CORNERS * mj.geom_aabb[geom, 3:])
    # MuJoCo's graph of a hull begins with two counts, and a list of edges. The indexes of its vertices come next.
    graph = mj.mesh_graph[mj.mesh_graphadr[mesh] :]
    return np.array(mj.mesh_vert[mj.mesh_vertadr[mesh] + graph[2 + graph[0] : 2 + 2 * graph[0]]], float)


def wrapped(angle: float, turn: float = math.tau) -> float:
    return (angle + turn / 2) % turn - turn / 2


def heading_of(vector: Array) -> float:
    return math.atan2(vector[1], vector[0])


def pitch_of(approach: Array, heading: float) -> float:
    return math.atan2(approach[2], approach[0] * math.cos(heading) + approach[1] * math.sin(heading))
