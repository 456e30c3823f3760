"""Whether a camera is still where it was calibrated."""

import base64
from collections.abc import Generator
from typing import TYPE_CHECKING

import cv2
import numpy as np

from thea_robot.arm.calibration.fingers import Wave
from thea_robot.arm.calibration.fixed import ALIKE
from thea_robot.arm.calibration.wrist import pairs_of
from thea_robot.arm.errors import RefusedError
from thea_robot.arm.eyes.camera import Pixels
from thea_robot.arm.eyes.eyes import SightError
from thea_robot.arm.eyes.sight import Sight

if TYPE_CHECKING:
    from thea_robot.arm.arm import Arm

WIDTH = 320
LEAST_CORNERS = 12
# Of that width. It is about a fifth of a degree.
STILL_PIXELS = 1.0
LEAST_OFF_M = 0.006
CLOSED_M = 0.004
WIDEST_M = 0.06
# A webcam's picture is this much behind the world.
LATENCY_SEC = 0.2


def background_of(rgb: Pixels) -> str:
    return base64.b64encode(cv2.imencode(".jpg", _small(rgb), [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()).decode()


def has_shifted(background: str, sight: Sight) -> bool | None:
    """By the corners of the background. None if too few are found again, as on a bare wall or in other light."""
    before, now = cv2.imdecode(np.frombuffer(base64.b64decode(background), np.uint8), 0), _small(sight.frame.rgb)
    corners = cv2.goodFeaturesToTrack(before, 200, 0.01, 8)
    if corners is None or before is None:
        return None
    now = cv2.convertScaleAbs(now, alpha=float(np.median(before)) / max(1, float(np.median(now))))
    there, found, _ = cv2.calcOpticalFlowPyrLK(before, now, corners, None)  # type: ignore[call-overload]
    back, found_back, _ = cv2.calcOpticalFlowPyrLK(now, before, there, None)  # type: ignore[call-overload]
    kept = (found & found_back).ravel().astype(bool) & (np.linalg.norm(back - corners, axis=2).ravel() < 0.5)
    if kept.sum() < max(LEAST_CORNERS, len(corners) / 4):
        return None
    # A camera that has rolled has left the middle of its picture alone.
    return bool(np.percentile(np.linalg.norm(there - corners, axis=2).ravel()[kept], 60) > STILL_PIXELS)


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
    """For a fixed camera. New light shifts a background too, so the fingers have the last word. True if the arm moved."""
    name, kept = sight.frame.camera, arm.eyes.kept
    measured = kept.cameras.get(name)
    if not measured or measured.calibration.on_wrist or has_shifted(measured.background, sight) is False:
        return False
    offs = []
    for station in measured.stations:
        try:
            yield from arm.move_above(np.array(station))
        except RefusedError:
            continue
        seen = yield from wave(arm, name)
        found = seen.match(sight.view, seen.q, sight.view.width // 8)
        if found and found[1] > ALIKE:
            offs.append(np.linalg.norm(found[0]) / sight.view.pixels_per_m(arm.model.pose(seen.q)[0]))
        if len(offs) == 3:
            break
    if len(offs) < 2 or np.median(offs) > max(LEAST_OFF_M, 1.5 * measured.error_mm / 1000):
        how = (
            f"it sees the gripper {1000 * np.median(offs):.0f} mm from its place"
            if len(offs) > 1
            else "it does not see the gripper where it should"
        )
        raise SightError(f"The camera {name} has been moved: {how}. A person must run: thea calibrate {name}")
    renewed = measured.model_copy(update={"background": background_of(arm.eyes.take(name).rgb)})
    kept.save(kept.record.model_copy(update={"cameras": kept.cameras | {name: renewed}}))
    return True


def require_agreement(arm: "Arm", first: Sight, second: Sight) -> None:
    """For a camera on the wrist: two poses must put the table's marks in the same places."""
    name = first.frame.camera
    measured = arm.eyes.kept.cameras.get(name)
    for pair in pairs_of([first.frame, second.frame]) if measured else []:
        off_m = float(np.median(np.linalg.norm(pair.apart([first.view, second.view], first.table_m), axis=1)))
        if measured and off_m > max(2 * LEAST_OFF_M, 3 * measured.error_mm / 1000):
            how = f"two looks at the table differ by {1000 * off_m:.0f} mm"
            raise SightError(f"The camera {name} has been moved: {how}. A person must run: thea calibrate {name}")


def _small(rgb: Pixels) -> Pixels:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return np.asarray(
        cv2.resize(grey, (WIDTH, round(WIDTH * grey.shape[0] / grey.shape[1])), interpolation=cv2.INTER_AREA)
    )
