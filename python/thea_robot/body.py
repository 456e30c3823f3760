"""What the server asks of a robot that the kit itself moves and measures, such as an arm."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from thea_robot.verdicts import Request, Verdict


class Body(Protocol):
    """Thea sends the workspace with each call, so a server that has restarted cannot have forgotten it."""

    @property
    def detects(self) -> bool: ...

    def prepare(self) -> None:
        """Just before it is served, when the user's own Tools are known."""

    def detections(self) -> dict[str, Any]: ...

    def admit(self, workspace: dict[str, Any], /) -> object:
        """Raises for a workspace that it cannot enforce."""

    def begin(self, workspace: dict[str, Any], segment: int, is_stopped: Callable[[], bool], /) -> None:
        """Before each motion, on its thread."""

    def end(self) -> None: ...

    def watch(self) -> str | None:
        """Why the robot must be halted, if it must. It is asked often, for as long as the robot may be moving."""

    def positions(self) -> Mapping[str, float]: ...

    def observe(self, workspace: dict[str, Any], /) -> object: ...

    def evaluate(self, request: Request, /) -> Verdict | None: ...
