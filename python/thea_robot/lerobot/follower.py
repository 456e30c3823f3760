"""Opens LeRobot's follower without its `connect()`, which turns the torque off and would drop a raised arm."""

from typing import Any

import draccus
from lerobot.cameras import CameraConfig
from lerobot.cameras.opencv import configuration_opencv  # noqa: F401 (each registers its `type`)
from lerobot.cameras.realsense import configuration_realsense  # noqa: F401
from lerobot.cameras.zmq import configuration_zmq  # noqa: F401
from lerobot.robots.so_follower import SO101Follower, SO101FollowerConfig

from thea_robot.lerobot.bus import Bus
from thea_robot.lerobot.errors import ArmError
from thea_robot.lerobot.settings import Settings

POSITION_MODE = 0


def open_follower(settings: Settings) -> tuple[Any, Bus]:
    """It only reads from the motors."""
    config = SO101FollowerConfig(
        port=settings.port,
        id=settings.id,
        calibration_dir=settings.calibration_dir,
        cameras={name: _camera_config(name, given) for name, given in settings.cameras.items()},
        disable_torque_on_disconnect=False,
    )
    calibrate = (
        f"lay the arm down, and run: lerobot-calibrate --robot.type={settings.type} "
        f"--robot.port={settings.port} --robot.id={settings.id}"
    )
    try:
        follower = SO101Follower(config)
    except (ValueError, draccus.utils.DraccusException) as error:
        raise ArmError(
            f'The calibration of "{settings.id}" cannot be read ({error}). To redo it, {calibrate}'
        ) from error
    if not follower.calibration:
        others = ", ".join(sorted(each.stem for each in follower.calibration_dir.glob("*.json")))
        known = f"That folder has: {others}. Name one in robot.lerobot.id, or" if others else "To make it,"
        raise ArmError(f"There is no calibration file {follower.calibration_fpath}. {known} {calibrate}")
    bus = Bus(follower.bus)
    _check_motors(follower, bus, calibrate)
    for name, camera in follower.cameras.items():
        try:
            camera.connect()
        except Exception as error:
            raise ArmError(f'The camera "{name}" did not open: {error}') from error
    return follower, bus


def _camera_config(name: str, given: dict[str, Any]) -> Any:
    try:
        return draccus.decode(CameraConfig, given)
    except Exception as error:
        raise ArmError(f"LeRobot does not take robot.lerobot.cameras.{name}: {error.__cause__ or error}") from error


def _check_motors(follower: Any, bus: Bus, calibrate: str) -> None:
    registers = {"range_min": "Min_Position_Limit", "range_max": "Max_Position_Limit", "homing_offset": "Homing_Offset"}
    for field, register in registers.items():
        for joint, stored in bus.read(register).items():
            if getattr(follower.calibration.get(joint), field, None) != stored:
                raise ArmError(
                    f"{follower.calibration_fpath} is not the calibration of the arm on this port: {field} of {joint} "
                    f"differs. Check robot.lerobot.id and the port, or {calibrate}"
                )
    powered, modes = bus.read("Torque_Enable"), bus.read("Operating_Mode")
    if any(powered.values()) and any(mode != POSITION_MODE for mode in modes.values()):
        raise ArmError("A motor is not in position mode. Lay the arm down, and switch its power off and on.")
