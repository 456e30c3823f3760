"""Named poses: those of the configuration, and those that a person or the model has saved."""

import re
from dataclasses import dataclass

from pydantic import ConfigDict, TypeAdapter, ValidationError

from thea_robot.arm.folder import Folder

NAME = r"^[A-Za-z][A-Za-z0-9_-]{0,39}$"
MAX_SAVED = 100
SAVED = TypeAdapter(dict[str, dict[str, float]], config=ConfigDict(allow_inf_nan=False))


@dataclass(frozen=True)
class Pose:
    joints: dict[str, float]
    # A saved pose has none, so that going to it drops nothing.
    gap_m: float | None = None


class Poses:
    def __init__(self, folder: Folder, configured: dict[str, Pose]) -> None:
        self._folder, self._configured = folder, configured

    def all(self) -> dict[str, Pose]:
        """Read afresh, since each `thea call` is another process."""
        return {name: Pose(joints) for name, joints in self._saved().items()} | self._configured

    def save(self, name: str, joints: dict[str, float], *, replace: bool) -> None:
        saved = self._saved()
        if not re.fullmatch(NAME, name):
            raise ValueError("A pose's name has up to 40 letters, digits, _ and -, and begins with a letter.")
        if name in self._configured:
            raise ValueError(f'The pose "{name}" is set in the configuration. Choose another name.')
        if name in saved and not replace:
            raise ValueError(f'There is already a pose named "{name}". Choose another name, or give replace=true.')
        if name not in saved and len(saved) >= MAX_SAVED:
            raise ValueError(f"There are already {MAX_SAVED} poses. Replace one.")
        self._folder.write("poses", saved | {name: joints})

    def _saved(self) -> dict[str, dict[str, float]]:
        try:
            return SAVED.validate_python(self._folder.read("poses") or {})
        except ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"]))
            raise ValueError(f"{self._folder.path / 'poses.json'} needs a number for each joint, at {where}.") from None
