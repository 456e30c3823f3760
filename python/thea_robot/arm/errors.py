"""Why a motion of the arm did not happen, or did not end well."""

from thea_robot.run import NothingMovedError


class RefusedError(Exception):
    """The command was not sent: it is out of reach, or outside the workspace."""


class RefusedUnmovedError(RefusedError, NothingMovedError):
    """The same, for the first command of a motion."""


class BlockedError(Exception):
    """The arm did not do what it was sent."""
