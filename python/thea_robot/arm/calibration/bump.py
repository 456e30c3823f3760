"""Whether a camera is still where it was calibrated."""

import base64
from collections.abc import Generator
from typing import TYPE_CHECKING

import cv2
import numpy as np

from thea_robot.arm.calibration.adjust import Estimate
from thea_robot.arm.calibration.fingers import Wave
from thea_robot.arm.calibration.fixed import ALIKE
from thea_robot.arm.calibration.kept import Check, Measured
from thea_robot.arm.clearance import Hand
from thea_robot.arm.errors import RefusedError
from thea_robot.arm.eyes.camera import Frame, Pixels
from thea_robot.arm.eyes.eyes import SightError
from thea_robot.arm.eyes.sight import Sight
from thea_robot.arm.eyes.silhouette import arm_mask, grown

if TYPE_CHECKING:
    from thea_robot.arm.arm import Arm

WIDTH = 320
LEAST_CORNERS = 12
# The fingers are looked for within one part in so many of the width.
SEARCH = 10
# Of that width. It is about a fifth of a degree.
STILL_PIXELS = 1.0
LEAST_OFF_M = 0.006
# How far the table is from a camera on the wrist, as a share of the arm's span.
WRIST_AWAY = 0.45
CLOSED_M = 0.004
WIDEST_M = 0.06
# A webcam's picture is this much behind the world.
LATENCY_SEC = 0.2


def background_of(frame: Frame) -> dict[str, object]:
    jpeg = cv2.imencode(".jpg", _small(frame.rgb), [cv2.IMWRITE_JPEG_QUALITY, 92])[1]
    return {"background": base64.b64encode(jpeg.tobytes()).decode(), "background_q": frame.q.tolist()}


def has_shifted(measured: Measured, sight: Sight) -> bool | None:
    """By the corners of the background. None if too few are found again, as on a bare wall or in other light."""
    before, now = (
        cv2.imdecode(np.frombuffer(base64.b64decode(measured.background), np.uint8), 0),
        _small(sight.frame.rgb),
    )
    if before is None:
        return None
    arms = sight.arm | arm_mask(sight.model, sight.view, np.array(measured.background_q), Hand(1))
    free = ~grown(cv2.resize(arms.astype(np.uint8), before.shape[::-1]), 10)
    corners = cv2.goodFeaturesToTrack(before, 200, 0.004, 6, mask=free.astype(np.uint8))
    if corners is None:
        return None
    now = cv2.convertScaleAbs(now, alpha=float(np.median(before)) / max(1, float(np.median(now))))
    there, found, _ = cv2.calcOpticalFlowPyrLK(before, now, corners, None)  # type: ignore[call-overload]
    back, found_back, _ = cv2.calcOpticalFlowPyrLK(now, before, there, None)  # type: ignore[call-overload]
    kept = (found & found_back).ravel().astype(bool) & (np.linalg.norm(back - corners, axis=2).ravel() < 0.5)
    if kept.sum() < max(LEAST_CORNERS, len(corners) / 4):
        return None
    # A camera that has rolled has left the middle of its picture alone.
    return bool(np.percentile(np.linalg.norm(there - corners, axis=2).ravel()[kept], 60) > STILL_PIXELS)


def checks_of(waves: list[Wave], estimate: Estimate) -> list[Check]:
    """Of the poses that the camera saw best, those that are highest above whatever will stand on the table."""
    model = waves[0].model
    view = estimate.view(model, waves[0].q)
    found = [(each, each.match(view, estimate.joints(model, each.q), view.width // SEARCH)) for each in waves]
    best = sorted(((match[1], each.q, match[0]) for each, match in found if match), key=lambda each: -each[0])
    best = sorted(best[:8], key=lambda each: -model.pose(each[1])[0][2])[:5]
    return [Check(q=q.tolist(), shift=tuple(shift.tolist())) for score, q, shift in best if score > ALIKE]


def wave(arm: "Arm", name: str) -> Generator[None, None, Wave]:
    """From whichever of the two the jaws are nearer to."""
    gaps = [CLOSED_M, min(WIDEST_M, arm.drive.gap_of(1))]
    frames = {}
    for gap_m in sorted(gaps, key=lambda each: abs(each - arm.grasp.gap_m)):
        if abs(gap_m - arm.grasp.gap_m) > 0.002:
            yield from arm.grip(gap_m)
        yield from arm.wait(LATENCY_SEC)
        frames[gap_m] = arm.eyes.take(name)
    return Wave(arm.model, frames[gaps[0]], frames[gaps[1]])


def require_unmoved(arm: "Arm", sight: Sight) -> Generator[None, None, bool]:
    """New light shifts a background too, so the fingers have the last word. True if the arm has moved for this."""
    name, kept = sight.frame.camera, arm.eyes.kept
    measured = kept.cameras.get(name)
    if not measured:
        return False
    on_wrist = measured.calibration.on_wrist
    if not measured.checks if on_wrist else has_shifted(measured, sight) is False:
        return False
    offs = []
    for check in measured.checks:
        try:
            # On the wrist, the camera has the same view of the fingers at any pose.
            if not on_wrist:
                yield from arm.move_above(np.array(check.q))
            seen = yield from wave(arm, name)
        except RefusedError:
            continue
        view = arm.eyes.sight_of(seen.closed).view
        found = seen.match(view, seen.q, view.width // SEARCH)
        if found and found[1] > 0.8 * ALIKE:
            away_m = WRIST_AWAY * arm.model.span_m if on_wrist else view.project(arm.model.pose(seen.q)[0])[1]
            offs.append(np.linalg.norm(found[0] - check.shift) * away_m / view.focal[0])
        if len(offs) == 3:
            break
    again = f"A person must run: thea calibrate {name}"
    if len(offs) < (1 if on_wrist else 2):
        raise SightError(f"The camera {name} may have been moved, since it does not find the gripper. {again}")
    if np.median(offs) > LEAST_OFF_M:
        raise SightError(f"The camera {name} has been moved, and is about {1000 * np.median(offs):.0f} mm off. {again}")
    if not on_wrist:
        renewed = measured.model_copy(update=background_of(arm.eyes.take(name)))
        kept.save(kept.record.model_copy(update={"cameras": kept.cameras | {name: renewed}}))
    return True


def _small(rgb: Pixels) -> Pixels:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return np.asarray(
        cv2.resize(grey, (WIDTH, round(WIDTH * grey.shape[0] / grey.shape[1])), interpolation=cv2.INTER_AREA)
    )
