"""A RoboTwin 2.0 evaluation task."""

from __future__ import annotations

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from .loading import SetupError, load_callable, versions_of


class TaskEnv(Protocol):
    plan_success: bool
    expert_info: object

    def play_once(self) -> object: ...
    def get_obs(self) -> object: ...
    def take_action(self, action: object, action_type: str) -> None: ...
    def check_success(self) -> bool: ...
    def close_env(self) -> None: ...


class RoboTwinHost:
    def __init__(self, env: str, setup: str, action_type: str) -> None:
        self._setup = load_callable(setup)
        self._env: TaskEnv = load_callable(env)()
        self._action_type = action_type
        self._has_scene = False

    def run_expert(self, seed: int) -> dict[str, object]:
        """As in RoboTwin's own evaluation, whatever is raised counts against the seed."""
        self._env.expert_info = None
        try:
            self._begin(seed)
            self._env.expert_info = self._env.play_once()
            return {"solved": bool(self._env.plan_success and self._env.check_success())}
        except Exception:
            return {"solved": False, "raised": traceback.format_exc()}
        finally:
            self.close()

    def reset(self, seed: int) -> dict[str, object]:
        self._begin(seed)
        return {
            "instruction": getattr(self._env, "get_instruction", lambda: None)(),
            "step_limit": getattr(self._env, "step_lim", None),
            "versions": versions_of("sapien", "numpy"),
        }

    def observe(self) -> object:
        return self._env.get_obs()

    def step(self, action: object) -> bool:
        with self._explained():
            self._env.take_action(action, action_type=self._action_type)
        return self.check_success()

    def check_success(self) -> bool:
        # take_action sets eval_success on the physics step at which the task first holds.
        with self._explained():
            return bool(getattr(self._env, "eval_success", False) or self._env.check_success())

    def close(self) -> None:
        if self._has_scene:
            self._has_scene = False
            self._env.close_env()

    def _begin(self, seed: int) -> None:
        self.close()
        # A set-up that raises half way, as an unstable scene does, has a scene to close too.
        self._has_scene = True
        self._setup(self._env, seed)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnboundLocalError as error:
            # take_action has a branch for each type that it knows, and no else.
            if self._action_type == "qpos" or traceback.extract_tb(error.__traceback__)[-1].name != "take_action":
                raise
            raise SetupError(
                f"This RoboTwin's take_action has no action type {self._action_type} ({error}). "
                "Set simulation.robotwin.action_type to one that it has, such as qpos."
            ) from error
        except AttributeError as error:
            missing = re.match(rf"'{type(self._env).__name__}' object has no attribute '(\w+)'", str(error))
            expert = getattr(getattr(self._env, "play_once", None), "__code__", None)
            if not (missing and expert and missing[1] in expert.co_names):
                raise
            raise SetupError(
                f"This RoboTwin task sets {missing[1]} only when its expert runs, in play_once(). "
                "Set simulation.robotwin.expert_check: true."
            ) from error
