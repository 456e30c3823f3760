"""Keeps two programs off one servo bus. LeRobot does not, and their packets would garble each other."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from thea_robot.lerobot.settings import ArmError


def claim(port: str) -> int:
    """Returns the descriptor that holds the claim."""
    others = _holders_of(os.path.realpath(port))
    advice = "End that program first: two on one bus garble each other."
    if others:
        raise ArmError(f"The port {port} is busy: {', '.join(others)} has it open. {advice}")
    try:
        descriptor = os.open(port, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
    except FileNotFoundError:
        raise ArmError(f"There is no port {port}. Check the cable, or find it with `lerobot-find-port`.") from None
    except PermissionError:
        raise ArmError(f"This user may not open {port}. On Linux, join the group `dialout`.") from None
    except OSError as error:
        raise ArmError(f"The port {port} cannot be opened: {error.strerror}.") from None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise ArmError(f"The port {port} is busy: another program has locked it. {advice}") from None
    return descriptor


def _holders_of(device: str) -> list[str]:
    """Only Linux can say, and only of this user's processes."""
    holders = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            opened = {os.path.realpath(each) for each in (process / "fd").iterdir()}
            # The far end of a pseudo-terminal, such as a bridge to a network, holds this end open too.
            far_end = device.startswith("/dev/pts/") and any(each.endswith("/ptmx") for each in opened)
            if device in opened and not far_end and int(process.name) != os.getpid():
                holders.append(f"process {process.name} ({(process / 'comm').read_text().strip()})")
    return holders
