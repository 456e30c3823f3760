"""From a pixel to the thing that is there: its mask, and its shape."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from thea_robot.arm.eyes.camera import Pixels
from thea_robot.arm.eyes.colours import hue_distance, palette_of
from thea_robot.arm.eyes.shape import LARGEST_M, Shape, fit_outline, fit_points
from thea_robot.arm.eyes.sight import RAISED_M, Sight, opened
from thea_robot.arm.eyes.silhouette import grown, outline

# A point this far from a thing, as a share of the picture's width, is taken to mean it.
SNAP = 0.02
LEAST_PIXELS = 20
GOOD_FIT = 0.84
# A patch of colour with more of its border on other things than this is only a part of one.
PATCH = 0.42
THINNEST_M = 0.01
STEP_M = 0.012


@dataclass(frozen=True)
class Found:
    shape: Shape
    mask: Pixels
    palette: list[list[float]]
    # How well the shape explains the mask, from 0 to 1.
    fit: float
    # None where only depth could tell.
    is_hollow: bool | None = None


def snapped(mask: Pixels, pixel: tuple[float, float], within: float) -> tuple[int, int] | None:
    """The row and column of the nearest pixel that is well inside the mask."""
    for inner in (grown(mask, -2), mask):
        rows, columns = np.nonzero(inner)
        apart = np.hypot(columns - pixel[0], rows - pixel[1])
        if len(apart) and apart.min() <= (within if inner is mask else min(within, 5)):
            return int(rows[apart.argmin()]), int(columns[apart.argmin()])
    return None


def thing_at(sight: Sight, pixel: tuple[float, float], bottom_m: float, *, outer: bool = False) -> Found | None:
    """With no depth, it is taken to stand at the height `bottom_m`. None if only the table is there.

    Of a thing in a bowl, `outer` gives the bowl.
    """
    within = SNAP * sight.view.width
    seed = snapped(sight.things, pixel, 4) or snapped(opened(sight.table.distinct & ~sight.arm), pixel, 2)
    seed = seed or snapped(sight.things, pixel, within)
    if seed is None:
        return None
    if sight.points is not None and sight.things[seed]:
        return _by_depth(sight, seed)
    fits: list[tuple[float, Found]] = []
    inner = None
    for mask in _masks(sight, seed):
        shape = fit_outline(sight.view, mask, bottom_m, sight.edges)
        drawn = outline(sight.view, shape.points()) & ~sight.arm
        found = Found(shape, mask, _palette(sight, mask), float((drawn & mask).sum() / (drawn | mask).sum()))
        is_whole = not _is_patch(sight, mask) and shape.height > THINNEST_M
        if is_whole and found.fit > GOOD_FIT:
            return inner if inner and shape.looks_hollow and not outer else found
        if not fits and found.fit > GOOD_FIT and min(*shape.sides, shape.height) > 1.5 * THINNEST_M:
            inner = found
        if max(shape.sides) < 0.9 * LARGEST_M:
            fits.append((found.fit - 0.15 * (not is_whole), found))
    return max(fits, key=lambda each: each[0])[1] if fits else None


def _masks(sight: Sight, seed: tuple[int, int]) -> Iterator[Pixels]:
    """Ever wider guesses at what belongs to the thing: its own hue first, and its shadow last."""
    table, last = sight.table, np.zeros_like(sight.things)
    own = _of_its_hue(sight, seed)
    for wider in (own, table.distinct, table.solid, table.changed):
        mask = _part_at(opened(wider & ~sight.arm), seed)
        least = max(LEAST_PIXELS, 1.05 * last.sum())
        # A shadow can lead on to a larger neighbour, which would then be taken for it.
        is_bridged = wider is table.changed and (mask & sight.things & ~own & ~last).sum() > least
        if mask.sum() >= least and not is_bridged:
            last = mask
            yield mask


def _of_its_hue(sight: Sight, seed: tuple[int, int]) -> Pixels:
    row, column = seed
    colour = np.median(sight.colours[max(0, row - 1) : row + 2, max(0, column - 1) : column + 2], axis=(0, 1))
    contrast = float(hue_distance(colour, sight.table.colour))
    return np.asarray((hue_distance(sight.colours, colour) < max(0.06, 0.45 * contrast)) & sight.things)


def _part_at(mask: Pixels, seed: tuple[int, int]) -> Pixels:
    """The connected part with that pixel, with its holes filled."""
    part = np.zeros(mask.shape, np.uint8)
    if mask[seed]:
        labels = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)[1]
        borders = cv2.findContours(
            (labels == labels[seed]).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        cv2.drawContours(part, borders[0], -1, (1,), cv2.FILLED)
    return part > 0


def _is_patch(sight: Sight, mask: Pixels) -> bool:
    ring = grown(mask, 4) & ~grown(mask, 2)
    return bool(sight.things[ring].mean() > PATCH)


def _palette(sight: Sight, mask: Pixels) -> list[list[float]]:
    inner = grown(mask, -1)
    return palette_of(sight.colours[inner if inner.sum() > LEAST_PIXELS / 2 else mask])


def _by_depth(sight: Sight, seed: tuple[int, int]) -> Found | None:
    """Things part where the depth jumps, and those that touch where the hue does."""
    assert sight.points is not None
    assert sight.frame.depth is not None
    depth = np.nan_to_num(sight.frame.depth)
    jump = max(STEP_M, 5 / sight.view.pixels_per_m(sight.points[seed]))
    # The pixels just behind an edge are cut, so that the nearer thing keeps its whole outline.
    behind = depth - cv2.erode(np.where(depth > 0, depth, np.inf), np.ones((3, 3), np.uint8)) > jump
    whole = _part_at(sight.things & (~behind | _only(seed, behind)), seed) & sight.things
    own = _part_at(_of_its_hue(sight, seed) & whole, seed)
    own = grown(own, 1) & whole & ~grown(whole & ~grown(own, 1), 1) | own
    is_thing = own.sum() >= LEAST_PIXELS and np.ptp(sight.points[own & whole], axis=0).min() > THINNEST_M / 2
    mask = own & whole if is_thing and _looks_whole(sight, own & whole) else whole
    points = sight.points[mask]
    if len(points) < LEAST_PIXELS / 2:
        return None
    # What does not reach down to the table stands on something, if that is seen below it.
    lowest = float(np.percentile(points[:, 2], 2))
    shape = fit_points(points, sight.table_m)
    rest = sight.points[grown(mask, 4) & ~mask & sight.things]
    below = rest[(shape.distance_to(rest) < 0.01) & (rest[:, 2] < lowest + 0.003)]
    if lowest > sight.table_m + 2.5 * RAISED_M and len(below) > 3:
        shape = fit_points(points, min(lowest, (lowest + float(below[:, 2].max())) / 2))
    middle = sight.points[grown(mask, 2) | outline(sight.view, shape.points())]
    middle = middle[shape.distance_to(middle) < -0.3 * min(shape.sides)]
    is_hollow = len(middle) == 0 or np.median(middle[:, 2]) < shape.top - max(0.01, 0.3 * shape.height)
    return Found(shape, mask, _palette(sight, mask), 1.0, bool(is_hollow))


def _only(seed: tuple[int, int], like: Pixels) -> Pixels:
    mask = np.zeros(like.shape, bool)
    mask[seed] = True
    return mask


def _looks_whole(sight: Sight, mask: Pixels) -> bool:
    """A stripe is thin in some direction, and a block in a stack or in a bowl is not."""
    assert sight.points is not None
    shape = fit_points(sight.points[mask], float(sight.points[mask][:, 2].min()))
    return min(*shape.sides, 1.5 * shape.height) > 0.018 or not _is_patch(sight, mask)
