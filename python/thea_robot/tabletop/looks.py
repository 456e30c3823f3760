"""How each link and object looks, and the back of the desk, as faces for the rasteriser."""

import itertools
import math
from collections.abc import Sequence

import cv2
import numpy as np

from thea_robot.arm.eyes.camera import Pixels
from thea_robot.arm.model import Array
from thea_robot.lerobot.so101 import BOXES
from thea_robot.tabletop.raster import Faces
from thea_robot.tabletop.scene import BLOCKS, BOWL, BOWL_FOOT_M, BOWL_HEIGHT_M, BOWL_RIM_M, BOWL_WALL_M, Colour

PRINTED, SERVO, GLAZE, WOOD = (255, 200, 50), (60, 60, 66), (150, 95, 190), (214, 200, 178)
# By link, which of its boxes is a motor.
SERVOS = {"base_link": 1, "shoulder_link": 1, "upper_arm_link": 1, "lower_arm_link": 1, "wrist_link": 0}
# The corners of each side of a box, where corner 4x + 2y + z has the greater x, y or z for a 1.
SIDES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
WALL_M = -0.3
GRAIN_PIXELS, GRAIN_SIDE_M = 1024, 2.0


def bodies() -> dict[str, Faces]:
    """Each in its own frame."""
    links = {
        link: Faces.joined(
            [_box(np.divide(box, 1000), SERVO if SERVOS.get(link) == at else PRINTED) for at, box in enumerate(boxes)]
        )
        for link, boxes in BOXES.items()
        if boxes
    }
    blocks = {name: _box(np.repeat([-0.5, 0.5], 3) * each.side_m, each.colour) for name, each in BLOCKS.items()}
    return {**links, **blocks, BOWL: _cup(BOWL_FOOT_M, BOWL_RIM_M, BOWL_HEIGHT_M, BOWL_WALL_M, GLAZE)}


def background() -> Faces:
    """Tiled walls, books and a mug. Their corners show the arm when its camera has been bumped."""
    wall = [_box([-0.01, 0, 0, -0.001, 1.0, 0.3], (215, 215, 212))]
    for y, z in itertools.product(np.arange(10) / 10, np.arange(3) / 10):
        wall.append(_box([-0.002, y + 0.002, z + 0.002, 0, y + 0.098, z + 0.098], (255, 255, 252)))
    quarter_turn = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
    parts = [
        Faces.joined(wall).moved(np.array([WALL_M, -0.3, 0]), np.eye(3)),
        Faces.joined(wall).moved(np.array([WALL_M, 0.7, 0]), quarter_turn),
    ]
    y = 0.44
    for thick_m, tall_m, colour in (
        (0.03, 0.15, (70, 100, 125)),
        (0.02, 0.13, (215, 150, 110)),
        (0.035, 0.16, (110, 135, 115)),
        (0.025, 0.12, (235, 225, 200)),
        (0.03, 0.14, (140, 85, 80)),
    ):
        parts.append(_box([WALL_M + 0.005, y, 0, WALL_M + 0.7 * tall_m, y + thick_m, tall_m], colour))
        y += thick_m + 0.002
    parts.append(_box([-0.285, -0.14, 0, -0.19, 0, 0.018], (95, 110, 135)))
    parts.append(_box([-0.28, -0.13, 0.018, -0.2, -0.015, 0.03], (240, 235, 220)))
    parts.append(_cup(0.033, 0.036, 0.08, 0.004, (120, 160, 165)).moved(np.array([-0.06, 0.56, 0]), np.eye(3)))
    return Faces.joined(parts)


def table_at(places: Array) -> Pixels:
    """Pale wood, with its grain along y."""
    random, size = np.random.default_rng(0), (GRAIN_PIXELS, GRAIN_PIXELS)
    grain = sum(
        cv2.resize(random.normal(0, depth, cells).astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
        for depth, cells in ((0.012, (6, 70)), (0.012, (24, 500)))
    )
    pixels = ((places[..., :2] / GRAIN_SIDE_M + 0.5) * GRAIN_PIXELS).astype(np.float32)
    seen = cv2.remap(np.asarray(grain), pixels[..., 0], pixels[..., 1], cv2.INTER_LINEAR)
    return np.multiply.outer(1 + seen, WOOD)


def _box(ends: Sequence[float] | Array, colour: Colour) -> Faces:
    """`ends` has the least x, y and z, and then the greatest."""
    corners = np.array([*itertools.product(*zip(ends[:3], ends[3:], strict=True))])
    return Faces(corners[SIDES], np.tile(colour, (len(SIDES), 1)))


def _cup(foot_m: float, rim_m: float, height_m: float, wall_m: float, colour: Colour, sides: int = 36) -> Faces:
    """Its outline, as radii and heights, is turned about the z axis."""
    outline = [(0, 0), (foot_m, 0), (rim_m, height_m), (rim_m - wall_m, height_m), (foot_m - wall_m, wall_m)]
    angles = np.linspace(0, math.tau, sides + 1)
    rings = np.array([[(out * math.cos(at), out * math.sin(at), up) for at in angles] for out, up in outline])
    rings = np.concatenate([rings, np.tile([0, 0, wall_m], (1, sides + 1, 1))])
    corners = np.stack([rings[:-1, :-1], rings[:-1, 1:], rings[1:, 1:], rings[1:, :-1]], axis=2).reshape(-1, 4, 3)
    return Faces(corners, np.tile(colour, (len(corners), 1)))
