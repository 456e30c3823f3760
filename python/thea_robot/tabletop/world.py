"""The physics, in real time, and the file in which it lasts from one process to the next.

Only the process that has the lock file moves the world and saves it. It takes the lock with its first command, and
gives it back when all is at rest. Every other process shows what was last saved.
"""

import fcntl
import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import mujoco
import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, model_validator

from thea_robot.arm.folder import Folder
from thea_robot.arm.model import Array
from thea_robot.tabletop.scene import BLOCKS, BOWL, FIRST_POSE, MOTORS, RANGES_DEG, build

OBJECTS = [*BLOCKS, BOWL]
SAVE_SEC = 0.1
# A machine that falls further behind loses the time, and does not hold up a halt to make up for it.
CATCH_UP_SEC = 0.25
# After the last command, the world stops as soon as it is still, or at the latest after the longer time.
IDLE_SEC, LONGEST_IDLE_SEC = 0.5, 3
STILL_PER_SEC = 0.01
WAIT_SEC = LONGEST_IDLE_SEC + 1

log = logging.getLogger("thea_robot")


class Saved(BaseModel):
    # By motor, in radians.
    joints: dict[str, FiniteFloat]
    goals: dict[str, FiniteFloat]
    # By name: x, y and z, and a quaternion with w first. What is held stays so, since the gripper keeps its goal.
    objects: dict[str, Annotated[list[FiniteFloat], Field(min_length=7, max_length=7)]]

    @model_validator(mode="after")
    def _is_whole(self) -> "Saved":
        if not ({*self.joints} == {*self.goals} == {*MOTORS} and {*self.objects} == {*OBJECTS}):
            raise ValueError("it does not have this scene's motors and objects")
        return self


class World:
    def __init__(self, folder: Path) -> None:
        self._folder, self._model = Folder(folder), build()
        self._data = mujoco.MjData(self._model)
        self._mutex = threading.RLock()
        self._lock_file: IO[str] | None = None
        self._loaded: tuple[int, int] | None = None
        self._stepped_to = self._commanded_at = 0.0
        self._start_afresh()

    def joints(self) -> dict[str, float]:
        with self._now():
            return {name: float(self._data.joint(name).qpos[0]) for name in MOTORS}

    def goals(self) -> dict[str, float]:
        with self._now():
            return dict(zip(MOTORS, self._data.ctrl.tolist(), strict=True))

    def poses(self) -> dict[str, tuple[Array, Array]]:
        """The position and the rotation of each link and object, for the webcam."""
        with self._now():
            mujoco.mj_kinematics(self._model, self._data)
            bodies = [self._data.body(at) for at in range(1, self._model.nbody)]
            return {body.name: (body.xpos.copy(), body.xmat.reshape(3, 3).copy()) for body in bodies}

    def command(self, goals: Mapping[str, float]) -> None:
        with self._now():
            self._take_over()
            for name, goal in goals.items():
                self._data.ctrl[MOTORS.index(name)] = goal

    def halt(self) -> None:
        """The gripper keeps its goal, and so its grip. A process that is not moving the world has nothing to halt."""
        with self._now():
            for name in RANGES_DEG if self._lock_file else ():
                self._data.ctrl[MOTORS.index(name)] = self._data.joint(name).qpos[0]

    def reset(self) -> None:
        with self._now():
            self._take_over()
            self._start_afresh()
            self._save()

    @contextmanager
    def running(self) -> Iterator[None]:
        closing = threading.Event()
        thread = threading.Thread(target=self._keep_time, args=(closing,), name="world", daemon=True)
        thread.start()
        try:
            yield
        finally:
            closing.set()
            thread.join()
            with self._mutex:
                if self._lock_file:
                    # What is falling lands before the next process sees it.
                    self._step(IDLE_SEC)
                    self._save()
                    self._hand_back()

    @contextmanager
    def _now(self) -> Iterator[None]:
        with self._mutex:
            if self._lock_file:
                self._stepped_to = max(self._stepped_to, time.monotonic() - CATCH_UP_SEC)
                self._step(time.monotonic() - self._stepped_to)
            else:
                self._load()
            yield

    def _step(self, seconds: float) -> None:
        if (steps := int(seconds / self._model.opt.timestep)) > 0:
            mujoco.mj_step(self._model, self._data, steps)
            self._stepped_to += steps * self._model.opt.timestep

    def _keep_time(self, closing: threading.Event) -> None:
        while not closing.wait(SAVE_SEC):
            with self._now():
                if not self._lock_file:
                    continue
                self._save()
                is_still = np.abs(self._data.qvel).max() < STILL_PER_SEC
                if time.monotonic() - self._commanded_at > (IDLE_SEC if is_still else LONGEST_IDLE_SEC):
                    self._hand_back()

    def _take_over(self) -> None:
        if not self._lock_file:
            self._lock_file = _locked(self._folder.path / "world.lock")
            self._load()
            self._stepped_to = time.monotonic()
        self._commanded_at = time.monotonic()

    def _hand_back(self) -> None:
        if self._lock_file:
            self._lock_file.close()
        self._lock_file = None

    def _start_afresh(self) -> None:
        mujoco.mj_resetData(self._model, self._data)
        self._data.qpos[: len(MOTORS)] = self._data.ctrl[:] = FIRST_POSE

    def _stamp(self) -> tuple[int, int] | None:
        try:
            found = (self._folder.path / "world.json").stat()
        except FileNotFoundError:
            return None
        return found.st_ino, found.st_mtime_ns

    def _load(self) -> None:
        if (stamp := self._stamp()) == self._loaded:
            return
        self._loaded = stamp
        self._start_afresh()
        if saved := self._folder.read_or_set_aside("world", TypeAdapter(Saved)):
            self._data.ctrl[:] = [saved.goals[name] for name in MOTORS]
            for name, value in (*saved.joints.items(), *saved.objects.items()):
                self._data.joint(name).qpos[:] = value

    def _save(self) -> None:
        data = self._data
        saved = Saved(
            joints={name: data.joint(name).qpos[0] for name in MOTORS},
            goals=dict(zip(MOTORS, data.ctrl.tolist(), strict=True)),
            objects={name: data.joint(name).qpos.tolist() for name in OBJECTS},
        )
        try:
            self._folder.write("world", saved.model_dump())
        except OSError as error:
            log.warning("The next process will not know where things are: %s", error)
        self._loaded = self._stamp()


def _locked(path: Path) -> IO[str]:
    """The system frees the lock of a process that dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file, deadline = path.open("w"), time.monotonic() + WAIT_SEC
    while time.monotonic() < deadline:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file
        except BlockingIOError:
            time.sleep(SAVE_SEC)
    file.close()
    raise TimeoutError(f"Another process is moving the arm of {path.parent}. Wait for it, or run: thea stop")
