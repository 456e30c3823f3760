"""LeRobot's servo bus, for several threads, and across a pulled cable."""

import os
import termios
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from thea_robot.lerobot.port import claim
from thea_robot.lerobot.settings import ArmError, Joints

RETRIES = 2


class Bus:
    def __init__(self, motors: Any) -> None:
        self._motors = motors
        self._lock = threading.RLock()
        self._claim: int | None = None

    @contextmanager
    def held(self) -> Iterator[Any]:
        """Opens the port if need be, which writes to no motor, and keeps other threads off it."""
        with self._lock:
            try:
                if self._claim is None:
                    self._claim = claim(self._motors.port)
                    # Its handshake takes a gripper that reports a load for a missing motor.
                    self._motors.connect(handshake=False)
                yield self._motors
            except (OSError, termios.error) as error:
                self.close()
                raise ArmError(
                    f"The arm on {self._motors.port} does not answer. Check its USB cable, its power supply and the "
                    f"cables between its motors. LeRobot said: {' '.join(str(error).split())}"
                ) from error
            finally:
                # An exception in mid-packet leaves the SDK's flag set, and it would then refuse every packet.
                self._motors.port_handler.is_using = False

    def read(self, register: str, *, ticks: bool = False) -> Joints:
        with self.held() as motors:
            return dict(motors.sync_read(register, normalize=not ticks, num_retry=RETRIES))

    def write_goal(self, goal: Joints, *, ticks: bool = False) -> None:
        with self.held() as motors:
            motors.sync_write("Goal_Position", goal, normalize=not ticks, num_retry=RETRIES)

    def close(self) -> None:
        with self._lock:
            if self._motors.is_connected:
                with suppress(OSError):
                    self._motors.disconnect(disable_torque=False)
            if self._claim is not None:
                os.close(self._claim)
            self._claim = None
