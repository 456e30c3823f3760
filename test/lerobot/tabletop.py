"""The emulated SO-101 with realistic joints, before a webcam that is placed at random, among seeded objects.

It keeps its own record of where everything is. The arm gets nothing of it but pictures and the servos' bus.
"""

import colorsys
import math

import cv2
import mujoco
import numpy as np
from follower import BOX, Follower, scene_of

WIDTH, HEIGHT = 640, 480
CYLINDER = mujoco.mjtGeom.mjGEOM_CYLINDER
RAISED = [0, -60, 40, 70, 0, 10]
# The base's underside.
TABLE_M = -0.0024
BOWL_STAVES = 20
MESH_CELL_M = 0.0012


def colour(random, hue, dull=False):
    """A dull one is nearly grey, and darker than the table."""
    saturation, value = (random.uniform(0, 0.15), random.uniform(0.2, 0.45)) if dull else random.uniform(0.6, 0.95, 2)
    return [*colorsys.hsv_to_rgb(hue % 1, saturation, value), 1]


def add_texture(spec, name, pixels, repeat=1):
    pixels = np.clip(np.asarray(pixels) * 255, 0, 255).astype(np.uint8)
    kind = mujoco.mjtTexture.mjTEXTURE_2D if name == "table" else mujoco.mjtTexture.mjTEXTURE_CUBE
    texture = spec.add_texture(name=name, type=kind, width=pixels.shape[1], height=pixels.shape[0], nchannel=3)
    texture.data = pixels.tobytes()
    material = spec.add_material(name=name, texrepeat=[repeat] * 2, specular=0.1)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    return name


def thin_out(spec):
    """Merges the vertices of the meshes that are only drawn, which makes a picture three times as fast."""
    model = spec.compile()
    for mesh in (mesh for mesh in spec.meshes if "part" not in mesh.name):
        at, turn = model.mesh(mesh.name).id, np.zeros(9)
        mujoco.mju_quat2Mat(turn, model.mesh_quat[at])
        vertices = (
            model.mesh_vert[model.mesh_vertadr[at] :][: model.mesh_vertnum[at]] @ turn.reshape(3, 3).T
            + model.mesh_pos[at]
        )
        cells = np.unique(np.round(vertices / MESH_CELL_M), axis=0, return_inverse=True)[1].ravel()
        faces = cells[model.mesh_face[model.mesh_faceadr[at] :][: model.mesh_facenum[at]]]
        mesh.file, mesh.inertia = "", mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
        mesh.uservert = (
            np.transpose([np.bincount(cells, axis) for axis in vertices.T]) / np.bincount(cells)[:, None]
        ).ravel()
        mesh.userface = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)].ravel()


class Rig:
    """What stays the same over the scenes of one calibration."""

    def __init__(self, seed, on_wrist=False):
        random = np.random.default_rng([seed, 0])
        self.seed, self.on_wrist = seed, on_wrist
        self.zeros_deg = [*random.uniform(-2, 2, 5), 0]
        bearing, elevation = np.radians([random.uniform(-100, 100), random.uniform(35, 70)])
        way = np.array(
            [math.cos(bearing) * math.cos(elevation), math.sin(bearing) * math.cos(elevation), math.sin(elevation)]
        )
        self.fovy, self.k1 = random.uniform(42, 60), random.uniform(-0.08, 0.03)
        self.looks_at = np.array([0.21, 0, 0.03]) + random.uniform(-0.025, 0.025, 3)
        self.position = self.looks_at + way * random.uniform(0.26, 0.33) / math.tan(math.radians(self.fovy / 2))
        self.roll = math.radians(random.uniform(-6, 6))
        self.light = np.array([*random.uniform(-0.6, 0.6, 2), -1])
        self.arm_colour = [[1, 0.82, 0.12], [0.92, 0.92, 0.9], [0.12, 0.12, 0.12], [0.9, 0.4, 0.1], [0.3, 0.4, 0.8]][
            seed % 5
        ]
        base = [[0.72, 0.6, 0.45], [0.85, 0.85, 0.83], [0.6, 0.62, 0.63]][seed % 3]
        grain = cv2.resize(random.normal(0, 0.025, (256, 24)), (512, 512), interpolation=cv2.INTER_CUBIC)
        self.table = np.multiply.outer(1 + grain, base)

    def axes(self, bump_deg=0.0):
        back = self.position - self.looks_at
        back /= np.linalg.norm(back)
        right = np.cross([0, 0, 1], back)
        right /= np.linalg.norm(right)
        turn = cv2.Rodrigues(back * self.roll)[0] @ cv2.Rodrigues(np.array([0, 0, math.radians(bump_deg)]))[0]
        return turn @ np.transpose([right, np.cross(back, right), back])


class Tabletop:
    """`things` has for each name its `kind` (box, cylinder or bowl), `at`, `size`, `yaw`, and `rgba` or `texture`."""

    def __init__(self, rig, things, *, page=False):
        self.rig, self.things, self.time = rig, things, 0.0
        self.random = np.random.default_rng(rig.seed)
        spec = scene_of(TABLE_M)
        thin_out(spec)
        spec.visual.quality.shadowsize, spec.visual.quality.offsamples = 2048, 0
        spec.visual.headlight.ambient, spec.visual.headlight.diffuse, spec.visual.headlight.specular = (
            [0.4] * 3,
            [0.1] * 3,
            [0] * 3,
        )
        spec.stat.extent, spec.stat.center = 0.6, [0.2, 0, 0]
        light = spec.lights[0]
        light.type, light.dir, light.pos, light.diffuse = (
            mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
            rig.light,
            [0.2, 0, 0] - rig.light,
            [0.55] * 3,
        )
        for material in (each for each in spec.materials if "sts3215" not in each.name):
            material.rgba = [*rig.arm_colour, 1]
        table = rig.table.copy()
        if page:
            marks = np.random.default_rng(0)
            for _ in range(900):
                cv2.circle(
                    table,
                    marks.integers([285, 170], [400, 340]).tolist(),
                    int(marks.integers(1, 3)),
                    marks.uniform(0, 1, 3).tolist(),
                    -1,
                )
        floor = spec.geom("floor")
        floor.material, floor.rgba, floor.size = add_texture(spec, "table", table), [1] * 4, [0.7, 0.7, 0.1]
        # What stands at the back of a desk.
        for at in np.random.default_rng(rig.seed).uniform([-0.3, -0.5], [-0.12, 0.5], (8, 2)):
            spec.worldbody.add_geom(
                type=BOX,
                pos=[*at, 0.02],
                size=[0.03, 0.04, 0.02],
                rgba=colour(self.random, at[1] * 7),
                contype=0,
                conaffinity=0,
            )
        for name, thing in things.items():
            self.add(spec, name, thing)
        camera = spec.camera("front")
        if rig.on_wrist:
            spec.delete(camera)
            camera = spec.body("gripper").add_camera(name="front", pos=[0, 0.055, -0.03], euler=[-0.4, 0, 0])
        else:
            camera.pos, camera.alt.type = rig.position, mujoco.mjtOrientation.mjORIENTATION_QUAT
        camera.fovy = rig.fovy + 15 * rig.on_wrist
        self.follower = Follower(spec, RAISED, powered=True, zeros_deg=rig.zeros_deg)
        self.model, self.data, self.renderer = self.follower.model, self.follower.data, None
        self.focal = HEIGHT / 2 / math.tan(math.radians(camera.fovy / 2))
        # Each pixel of the picture shows this one of the ideal camera's.
        bent = (
            np.stack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT)), -1) - [(WIDTH - 1) / 2, (HEIGHT - 1) / 2]
        ) / self.focal
        flat = bent
        for _ in range(6):
            flat = bent / (1 + rig.k1 * (flat**2).sum(-1, keepdims=True))
        self.lens = (flat * self.focal + [(WIDTH - 1) / 2, (HEIGHT - 1) / 2]).astype(np.float32)
        self.shading = (1 - 0.2 * (bent**2).sum(-1, keepdims=True)).astype(np.float32)
        self.bump(0)
        self.on_step, self.fingertips_in = None, {}
        self.run(0.5)

    def add(self, spec, name, thing):
        (x, y), size, yaw = thing["at"], np.array(thing["size"]), thing.get("yaw", 0)
        body = spec.worldbody.add_body(
            name=name, pos=[x, y, TABLE_M + size[2] / 2], quat=[math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)]
        )
        body.add_freejoint(name=name)
        look = (
            {"material": add_texture(spec, name, thing["texture"])} if "texture" in thing else {"rgba": thing["rgba"]}
        )
        solid = {"condim": 4, "solref": [0.01, 1], **look}
        if thing["kind"] != "bowl":
            kind, half = (BOX, size / 2) if thing["kind"] == "box" else (CYLINDER, [size[0] / 2, size[2] / 2, 0])
            body.add_geom(type=kind, size=half, mass=0.02, **solid)
            return
        radius, lean = size[0] / 2, 0.35
        foot = radius - size[2] * math.tan(lean)
        body.add_geom(type=CYLINDER, size=[foot, 0.002, 0], pos=[0, 0, 0.002 - size[2] / 2], mass=0.1, **solid)
        for angle in np.linspace(0, math.tau, BOWL_STAVES, endpoint=False):
            quaternion, middle = np.zeros(4), (radius + foot) / 2
            mujoco.mju_euler2Quat(quaternion, [angle, lean, 0], "zyx")
            half = [0.0015, 1.05 * math.pi * radius / BOWL_STAVES, size[2] / 2 / math.cos(lean) - 0.001]
            place = [middle * math.cos(angle), middle * math.sin(angle), 0.001]
            body.add_geom(type=BOX, size=half, pos=place, quat=quaternion, mass=0.002, **solid)

    def bump(self, degrees):
        if self.rig.on_wrist:
            mujoco.mju_quatIntegrate(self.model.camera("front").quat, np.array([0, 1.0, 0]), math.radians(degrees))
        else:
            mujoco.mju_mat2Quat(self.model.camera("front").quat, self.rig.axes(degrees).ravel())
        mujoco.mj_forward(self.model, self.data)

    def run(self, seconds):
        for _ in range(max(1, round(seconds * 240))):
            self.follower.step()
            self.time += 1 / 240
        if self.on_step:
            self.on_step()

    def picture(self):
        """With a lens, its shading, noise, and an exposure that wanders."""
        if not self.renderer:
            self.renderer = mujoco.Renderer(self.model, HEIGHT, WIDTH)
        self.renderer.update_scene(self.data, "front")
        bent = cv2.remap(self.renderer.render(), self.lens, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        noise = cv2.randn(np.zeros(bent.shape, np.float32), (0,) * 3, (2.5,) * 3)
        picture = np.clip(
            cv2.GaussianBlur(bent, (3, 3), 0.6) * self.shading * self.random.normal(1, 0.01) + noise, 0, 255
        ).astype(np.uint8)
        self.fingertips_in[picture[::40, ::40].tobytes()] = self.fingertips()
        return picture

    def fingertips(self):
        """Their pixel, or None if they are hidden."""
        hand, eye = self.data.body("gripper"), self.data.camera("front").xpos
        end = hand.xpos + hand.xmat.reshape(3, 3) @ [-0.007, 0, -0.104]
        drawn = np.array([1, 0, 1, 0, 0, 0], np.uint8)
        share = mujoco.mj_ray(self.model, self.data, eye, end - eye, drawn, 1, -1, np.zeros(1, np.int32))
        pixel = self.pixel_of(end)
        is_seen = (share < 0 or (1 - share) * np.linalg.norm(end - eye) < 0.025) and (pixel > 0).all()
        return pixel if is_seen and (pixel < [WIDTH, HEIGHT]).all() else None

    def pixel_of(self, point):
        camera = self.data.camera("front")
        x, y, z = (np.asarray(point) - camera.xpos) @ camera.xmat.reshape(3, 3)
        flat = np.array([x, -y]) / -z
        return flat * (1 + self.rig.k1 * flat @ flat) * self.focal + [(WIDTH - 1) / 2, (HEIGHT - 1) / 2]

    def where(self, name):
        return self.data.body(name).xpos.copy()

    def put(self, name, place):
        self.data.joint(name).qpos[:3], self.data.joint(name).qvel[:] = place, 0

    def is_lifted(self, name):
        return self.where(name)[2] > self.things[name]["size"][2] / 2 + 0.02

    def is_in(self, name, bowl):
        off, size = self.where(name) - self.where(bowl), self.things[bowl]["size"]
        return np.linalg.norm(off[:2]) < size[0] / 2 and off[2] < size[2] / 2 + 0.015

    def true_tip(self):
        hand = self.data.body("gripper")
        return hand.xpos + hand.xmat.reshape(3, 3) @ [-0.0079, -0.000218, -0.098127]
