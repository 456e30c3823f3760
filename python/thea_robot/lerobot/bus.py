"""LeRobot's servo bus, for several threads, across damaged packets and a pulled cable. Values are raw."""

import functools
import os
import termios
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from thea_robot.lerobot.errors import ArmError
from thea_robot.lerobot.port import claim

Ticks = dict[str, int]

RETRIES = 5
# Longer than a USB adapter holds an answer back.
LATE_SEC = 0.02


class Bus:
    def __init__(self, motors: Any) -> None:
        self._motors = motors
        self._lock = threading.RLock()
        self._claim: int | None = None
        # LeRobot's own `configure()` calls these too, some fifty times, and never tries again.
        for name in ("read", "write", "sync_read", "enable_torque", "disable_torque"):
            setattr(motors, name, functools.partial(self._retried, getattr(motors, name)))

    @contextmanager
    def held(self) -> Iterator[None]:
        """Opens the port if need be, which writes to no motor, and keeps other threads off it."""
        with self._lock:
            try:
                if self._claim is None:
                    # Its handshake takes a gripper that reports a load for a missing motor.
                    self._claim = claim(self._motors.port, lambda: self._motors.connect(handshake=False))
                yield
            except (OSError, termios.error) as error:
                self.close()
                raise ArmError(
                    f"The arm on {self._motors.port} does not answer. Check its USB cable, its power supply and the "
                    f"cables between its motors. LeRobot said: {' '.join(str(error).split())}"
                ) from error
            finally:
                # In LeRobot 0.6, an exception in mid-packet leaves a flag set, and every later packet is refused.
                if handler := getattr(self._motors, "port_handler", None):
                    handler.is_using = False

    def read(self, register: str) -> Ticks:
        with self.held():
            return dict(self._motors.sync_read(register, normalize=False))

    def read_flags(self, register: str, usual: int) -> Ticks:
        """An answer does not say what it answers. So a late one must not pass for an alarm, or for a limp arm."""
        with self.held():
            values, earlier = self.read(register), dict.fromkeys(self._motors.motors, usual)
            for _ in range(RETRIES):
                if values == earlier:
                    break
                values, earlier = self.read(register), values
            return values

    def write(self, register: str, values: Ticks) -> None:
        """To all at once. No motor acknowledges it."""
        with self.held():
            self._motors.sync_write(register, values, normalize=False)

    def write_surely(self, register: str, values: Ticks) -> None:
        """Reads it back, and sends it again if it was lost."""
        with self.held():
            for _ in range(RETRIES):
                if not values:
                    return
                self.write(register, values)
                stored = self.read(register)
                values = {joint: value for joint, value in values.items() if stored[joint] != value}
        if values:
            raise ArmError(f"{', '.join(values)} did not take a new {register}.")

    def close(self) -> None:
        with self._lock:
            if self._motors.is_connected:
                with suppress(OSError):
                    self._motors.disconnect(disable_torque=False)
            if self._claim is not None:
                os.close(self._claim)
            self._claim = None

    def _retried(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """LeRobot's own retry asks again at once, and may then take the first answer, come late, for the next one."""
        for _ in range(RETRIES):
            with suppress(ConnectionError):
                return call(*arguments, **options)
            if self._claim is not None:
                time.sleep(LATE_SEC)
                termios.tcflush(self._claim, termios.TCIFLUSH)
        return call(*arguments, **options)
