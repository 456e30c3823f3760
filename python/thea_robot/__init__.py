"""Attach a Python robot to Thea: decorate its functions, and call `serve()`."""

from thea_robot.robot import Robot
from thea_robot.run import NothingMovedError
from thea_robot.verdicts import Judged, Request, Verdict

__all__ = ["Judged", "NothingMovedError", "Request", "Robot", "Verdict"]
