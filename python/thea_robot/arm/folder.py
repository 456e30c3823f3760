"""What lasts of one arm: small JSON files in a folder of its own."""

import hashlib
import json
import logging
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")

VERSION = 1

log = logging.getLogger("thea_robot")


def usual_folder(robot_name: str) -> Path:
    """Beside the adapter. Its arguments are part of the name, since one adapter may be started for two arms."""
    name = re.sub(r"[^\w-]", "_", robot_name)
    if sys.argv[1:]:
        name += "-" + hashlib.sha256(json.dumps(sys.argv[1:]).encode()).hexdigest()[:8]
    return Path(sys.argv[0]).resolve().parent / ".thea" / "arms" / name


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self, name: str) -> Any:
        """None if it was never written."""
        file = self.path / f"{name}.json"
        try:
            stored = json.loads(file.read_bytes())
            if stored["version"] != VERSION:
                raise ValueError(f"it has version {stored['version']}, and this kit reads version {VERSION}")
            return stored[name]
        except FileNotFoundError:
            return None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{file} cannot be read ({error}). Mend it, or delete it.") from error

    def read_or_set_aside(self, name: str, kind: TypeAdapter[T]) -> T | None:
        """For what can be measured again. Damage to it must not keep the adapter from starting, and so from halting."""
        try:
            stored = self.read(name)
            return None if stored is None else kind.validate_python(stored)
        except ValueError as error:
            aside = self.path / f"{name}.unreadable-{time.time_ns()}.json"
            log.warning("%s.json cannot be read, and is set aside as %s: %s", name, aside, str(error)[:300])
            with suppress(OSError):
                (self.path / f"{name}.json").replace(aside)
            return None

    def write(self, name: str, value: object) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        draft = self.path / f".{name}.{os.getpid()}"
        draft.write_text(json.dumps({"version": VERSION, name: value}, indent=2) + "\n", "utf-8")
        draft.replace(self.path / f"{name}.json")
