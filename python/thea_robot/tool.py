"""A Python function as a Tool: its schema, and the check of its arguments."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from pydantic import ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

Function = Callable[..., Any]

# Filled in by the kit, and never shown to the model.
SEGMENT = "segment"


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def require_plain(function: Function, *, may_yield: bool = False) -> None:
    """Calling such a function runs none of its body, which would pass for a success."""
    name = getattr(function, "__name__", repr(function))
    if not callable(function):
        raise TypeError(f"{name} is not a function. Give a post-condition by name: post_condition=...")
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{name} is async. Write a plain def: it gets a thread, and may block or call asyncio.run().")
    if inspect.isgeneratorfunction(function) and not may_yield:
        raise TypeError(f"{name} yields, which only a motion may do.")


class Tool:
    def __init__(
        self,
        function: Function,
        *,
        moves: bool,
        post_condition: str | None = None,
        segments: int | None = None,
        hz: float | None = None,
        by_hand: bool = False,
        role: str | None = None,
    ) -> None:
        require_plain(function, may_yield=moves)
        self.function, self.name = function, f"trial_{role}" if role else function.__name__
        self.moves, self.hz = moves, hz
        self.description = inspect.getdoc(function) or ""
        parameters = dict(inspect.signature(function, eval_str=True).parameters)
        self.takes_segment = segments is not None and parameters.pop(SEGMENT, None) is not None
        self._check(parameters, post_condition, segments)
        # By alias, since a name such as `schema` or `copy` means something to pydantic.
        fields: dict[str, Any] = {
            f"argument_{index}": (
                Any if each.annotation is each.empty else each.annotation,
                Field(alias=name) if each.default is each.empty else Field(each.default, alias=name),
            )
            for index, (name, each) in enumerate(parameters.items())
        }
        self._names = list(parameters)
        self._model = create_model(self.name, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)
        self.schema = self._model.model_json_schema(schema_generator=_Untitled)
        del self.schema["title"]
        told = {"thea/post_condition": post_condition, "thea/max_segments": segments, "thea/by_hand": by_hand}
        self.meta = {key: value for key, value in {**told, "thea/role": role}.items() if value}

    def read(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments as the function takes them, with its defaults."""
        try:
            values = self._model.model_validate(arguments)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            raise ValueError(f"bad arguments for {self.name}: {'; '.join(problems)}") from None
        return {name: value for name, (_, value) in zip(self._names, values, strict=True)}

    def _check(self, parameters: dict[str, inspect.Parameter], condition: str | None, segments: int | None) -> None:
        for each in parameters.values():
            if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
                raise TypeError(f"{self.name} takes {each}, but a model gives each argument by its name.")
        for name in re.findall(r"\{(\w+)[\w.]*\}", condition or ""):
            if name not in parameters:
                raise ValueError(f"The post-condition of {self.name} has {{{name}}}, which is none of its arguments.")
        if segments is not None and not (isinstance(segments, int) and segments > 0 and condition):
            raise ValueError(f"{self.name} runs in segments, so it needs a post-condition and segments of 1 or more.")
        if self.hz is not None and not self.hz > 0:
            raise ValueError(f"{self.name} needs an hz above 0.")
