"""Finds a thing again by its colours, shape and size, wherever it now stands."""

import math
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from thea_robot.arm.eyes.colours import hue_distance, palette_from_hex, palette_to_hex
from thea_robot.arm.eyes.segment import LEAST_PIXELS, Found, snapped, thing_at
from thea_robot.arm.eyes.shape import BOWL_M, Shape
from thea_robot.arm.eyes.sight import Sight
from thea_robot.arm.eyes.silhouette import grown, outline
from thea_robot.arm.eyes.things import Thing

MAX_PATCHES = 8
# By how much two measures of one thing differ, as logarithms: of its bulk, and of how long it is for its width.
SAME_BULK = 0.13
SAME_FORM = 0.28
# Past these times as much, it is plainly another thing.
OTHER = 2.0
# Of the hue's own strength.
SAME_HUE = 0.2
# A patch of its colour with an area between these times its own may be it, or it and a twin.
SHARES = (0.45, 2.5)
HIDDEN_SHARE = 0.15


class Looks(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    colours: list[Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")]] = Field(min_length=1, max_length=6)
    size_mm: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]]
    round: bool = False

    @property
    def is_bowl(self) -> bool:
        return self.round and self.size_mm[1] > max(1000 * BOWL_M, self.size_mm[2])

    @staticmethod
    def of(shape: Shape, palette: list[list[float]]) -> "Looks":
        width, length, height = (max(1, round(1000 * each)) for each in (*sorted(shape.sides), shape.height))
        return Looks(colours=palette_to_hex(palette), size_mm=(width, length, height), round=shape.is_round)


@dataclass(frozen=True)
class Match:
    pixel: tuple[int, int]
    is_sure: bool


def matches_of(looks: Looks, sight: Sight, known: list[Thing], *, is_container: bool) -> list[Match]:
    """`known` are the things that are seen in their places. One of them may stand on another."""
    palette = palette_from_hex(looks.colours)
    bearings = np.linspace(-1.5, 1.5, 13)
    reach = [sight.model.over_table(each, out, sight.table_m) for each in bearings for out in (0.1, 0.85)]
    within_reach = outline(sight.view, np.array([each for each in reach if sight.view.project(each)[1] > 0.05]))
    _, labels, statistics, middles = cv2.connectedComponentsWithStats(sight.like(palette).astype(np.uint8))
    areas = statistics[:, cv2.CC_STAT_AREA]
    taken, found = np.zeros(labels.shape, bool), list[Match]()
    patches = [each for each in np.argsort(-areas) if each and areas[each] >= 2 * LEAST_PIXELS]
    for label in [each for each in patches if within_reach[labels == each].any()][:MAX_PATCHES]:
        patch = labels == label
        seed = snapped(grown(patch, -2), middles[label], math.inf) or snapped(patch, middles[label], math.inf)
        if not seed or taken[patch].mean() > 0.5:
            continue
        pixel = (seed[1], seed[0])
        raised = [each for each in known if each.shape.bottom > sight.table_m + 0.004]
        own = next((each for each in raised if outline(sight.view, each.shape.points())[patch].mean() > 0.6), None)
        thing = own or thing_at(sight, pixel, sight.table_m, outer=is_container)
        if not thing:
            continue
        taken |= thing.mask if isinstance(thing, Found) else patch
        seen = Looks.of(thing.shape, thing.palette)
        hue, size = _hue_difference(looks, seen), _size_difference(looks, seen)
        # A shadow, the arm or a twin beside it can spoil the fit, and leave the area of its colour as it is.
        share = patch.sum() / _usual_pixels(looks, sight, pixel)
        may_be = (HIDDEN_SHARE if sight.edges[patch].any() else SHARES[0]) < share < SHARES[1]
        if hue < OTHER and (size < OTHER or may_be):
            found.append(Match(pixel, max(hue, size) < 1))
    return found


def _size_difference(wanted: Looks, seen: Looks) -> float:
    """Below 1, they are alike as far as one picture can tell. That gives the shortest side only roughly."""
    first, second = np.log(sorted(wanted.size_mm)[1:]), np.log(sorted(seen.size_mm)[1:])
    bulk, form = abs(first.mean() - second.mean()), abs(np.ptp(first) - np.ptp(second))
    return float(max(bulk / SAME_BULK, form / SAME_FORM, wanted.round != seen.round))


def _hue_difference(wanted: Looks, seen: Looks) -> float:
    others = np.array(palette_from_hex(seen.colours))
    hues = [
        hue_distance(others, colour).min() / (0.05 + SAME_HUE * math.hypot(*colour[:2]))
        for colour in np.array(palette_from_hex(wanted.colours))
    ]
    # The other colours of a bowl may be those of what it held.
    return float(hues[0] if wanted.is_bowl else np.median(hues))


def _usual_pixels(looks: Looks, sight: Sight, pixel: tuple[int, int]) -> float:
    """On average, a box shows a quarter of its surface."""
    width, length, height = looks.size_mm
    pixels_per_mm = sight.view.pixels_per_m(sight.view.at_height(np.array(pixel), sight.table_m)) / 1000
    return float((width * length + (width + length) * height) / 2 * pixels_per_mm**2)
