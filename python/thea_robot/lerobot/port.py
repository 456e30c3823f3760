"""Keeps two programs off one servo bus, where their packets would garble each other."""

import fcntl
import os
import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from thea_robot.lerobot.errors import ArmError

LSOF_SEC = 5
ADVICE = "End that program first: two on one bus garble each other."


def claim(port: str, connect: Callable[[], object]) -> int:
    """Connects if the port is free, and returns a descriptor that holds the claim."""
    others = holders_of(os.path.realpath(port))
    if others:
        raise ArmError(f"The port {port} is busy: {', '.join(others)} has it open. {ADVICE}")
    try:
        descriptor = os.open(port, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
    except FileNotFoundError:
        raise ArmError(f"There is no port {port}. Check the cable, or find it with `lerobot-find-port`.") from None
    except PermissionError:
        raise ArmError(f"This user may not open {port}. On Linux, join the group `dialout`.") from None
    except OSError as error:
        raise ArmError(f"The port {port} cannot be opened: {error.strerror}.") from None
    try:
        if not _lock(descriptor):
            raise ArmError(f"The port {port} is busy: another program has locked it. {ADVICE}")
        # LeRobot 0.7 takes this lock itself, and 0.6 does not.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        connect()
        _lock(descriptor)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def _lock(descriptor: int) -> bool:
    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def holders_of(device: str, platform: str = sys.platform) -> list[str]:
    """Of this user's other processes."""
    found = _in_proc(device) if platform == "linux" else _by_lsof(device)
    return [f"process {pid} ({name})" for pid, name in found if pid != os.getpid()]


def _in_proc(device: str) -> list[tuple[int, str]]:
    holders = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            opened = {os.path.realpath(each) for each in (process / "fd").iterdir()}
            # The far end of a pseudo-terminal, such as a bridge to a network, holds this end open too.
            far_end = device.startswith("/dev/pts/") and any(each.endswith("/ptmx") for each in opened)
            if device in opened and not far_end:
                holders.append((int(process.name), (process / "comm").read_text().strip()))
    return holders


def _by_lsof(device: str) -> list[tuple[int, str]]:
    """On a Mac each port has two names, `tty.NAME` and `cu.NAME`."""
    names = {re.sub(r"/(tty|cu)\.(?=[^/]*$)", twin, device) for twin in ("/tty.", "/cu.")}
    existing = sorted(name for name in names if os.path.exists(name))
    if not existing:
        return []
    try:
        command = ["lsof", "-w", "-F", "pc", "--", *existing]
        listed = subprocess.run(command, capture_output=True, text=True, timeout=LSOF_SEC, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [(int(pid), name) for pid, name in re.findall(r"^p(\d+)\nc(.*)$", listed, re.MULTILINE)]
