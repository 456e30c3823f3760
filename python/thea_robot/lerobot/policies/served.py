"""A policy that a server runs, and that speaks openpi's protocol."""

import os
import re
from collections import deque
from collections.abc import Mapping
from time import monotonic
from typing import Any

import numpy as np

from thea_robot.lerobot.errors import ArmError
from thea_robot.lerobot.policies.connection import Connection
from thea_robot.lerobot.policies.policy import match_joints, require_camera
from thea_robot.lerobot.policies.settings import PolicySettings
from thea_robot.lerobot.policies.wire import pack_observation, unpack_actions

PROMPT = "prompt"
# The longest that one step waits for a reply. A halt lands between two steps.
WAIT_SEC = 0.015


class ServedPolicy:
    def __init__(
        self, key: str, url: str, settings: PolicySettings, arm_joints: list[str], cameras: Mapping[str, Any]
    ) -> None:
        self._key, self._url, self._settings = key, url, settings
        self.joints = match_joints(key, settings.joints or arm_joints, None, arm_joints)
        self.cameras = settings.cameras or {f"observation/{name}": name for name in cameras}
        for name, own in self.cameras.items():
            require_camera(key, name, own, cameras)
        if len({*self.cameras, settings.state_key, PROMPT}) < len(self.cameras) + 2:
            raise ArmError(
                f'{key} would send two things under one key. Make `cameras`, `state_key` and "{PROMPT}" differ.'
            )
        self._api_key = os.environ.get(settings.api_key_env, "").strip() if settings.api_key_env else None
        self._chunk: deque[list[float]] = deque()
        self._connection: Connection | None = None
        # It is set while a request is open.
        self._deadline: float | None = None

    def reset(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = self._deadline = None
        self._chunk.clear()

    def next_action(self, state: list[float], pictures: dict[str, Any], instruction: str) -> list[float] | None:
        if not self._chunk:
            connection = self._connection = self._connection or self._connect()
            if self._deadline is None:
                seen = {self._settings.state_key: np.array(state, np.float32), **pictures, PROMPT: instruction}
                connection.send(pack_observation(seen))
                self._deadline = monotonic() + self._settings.timeout_sec
            self._collect(connection, self._deadline)
        return self._chunk.popleft() if self._chunk else None

    def _connect(self) -> Connection:
        # This is no reason to refuse the start: a terminal without the key must be able to halt the arm.
        if self._api_key is not None and not re.fullmatch("[ -~]+", self._api_key):
            raise RuntimeError(
                f"{self._key}.api_key_env names {self._settings.api_key_env}, which holds no key of plain ASCII. "
                "Set it, and start Thea again"
            )
        return Connection(self._url, self._api_key)

    def _collect(self, connection: Connection, deadline: float) -> None:
        try:
            if (reply := connection.receive(WAIT_SEC)) is not None:
                self._chunk.extend(unpack_actions(reply, len(self.joints), self._settings.replan_steps))
                self._deadline = None
        except Exception as error:
            reason = str(error).replace(self._api_key, "[the key]") if self._api_key else str(error)
            advice = f". Check that it runs, and {self._key}.url" if isinstance(error, OSError) else ""
            # The cause is left off, since it may hold the key.
            raise RuntimeError(f"the policy server at {self._url} failed: {reason[-600:]}{advice}") from None
        if reply is None and monotonic() > deadline:
            raise TimeoutError(
                f"the policy server at {self._url} did not answer in {self._settings.timeout_sec:g} s. "
                f"If it is only slow, raise {self._key}.timeout_sec"
            )
