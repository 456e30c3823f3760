"""`robot.lerobot.extend`: the user's own Python, which adds to the arm."""

import importlib.util
import sys
import traceback
from pathlib import Path

from thea_robot import Robot
from thea_robot.arm import Arm
from thea_robot.lerobot.errors import ArmError

KEY = "robot.lerobot.extend"


def extend(file: Path, robot: Robot, arm: Arm) -> None:
    # Under a name of our own, since the file may be called `tools.py` or `lerobot.py`.
    spec = importlib.util.spec_from_file_location("thea_extension", file)
    if not file.is_file() or not spec or not spec.loader:
        raise ArmError(f"{KEY}: there is no Python file {file}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(file.parent))
    try:
        spec.loader.exec_module(module)
        if not callable(getattr(module, "extend", None)):
            raise ArmError(f"{KEY}: {file} needs a function: def extend(robot, arm).")
        module.extend(robot, arm)
    except ArmError:
        raise
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        where = f"{file}, line {lines[-1]}" if lines else str(file)
        raise ArmError(f"{KEY}: {where}: {type(error).__name__}: {error}") from error
