"""openpi's messages: msgpack, in which an array is a map with keys of bytes."""

# mypy: disable-error-code="import-untyped"

from collections.abc import Mapping
from typing import Any

import msgpack
import numpy as np


def pack_observation(observation: Mapping[str, Any]) -> bytes:
    return bytes(msgpack.packb(observation, default=_pack_array))


def _pack_array(array: Any) -> dict[bytes, Any]:
    return {b"__ndarray__": True, b"data": array.tobytes(), b"dtype": array.dtype.str, b"shape": array.shape}


def unpack_actions(reply: bytes, joint_count: int, most_steps: int) -> list[list[float]]:
    """The first steps of the reply's chunk. Raises `ValueError` unless it is one of numbers, for so many joints."""
    try:
        packed = msgpack.unpackb(reply, strict_map_key=False)["actions"]
        actions = np.frombuffer(packed[b"data"], np.dtype(packed[b"dtype"])).reshape(packed[b"shape"])
    except (ValueError, TypeError, LookupError, msgpack.UnpackException) as error:
        raise ValueError("its reply has no `actions` array") from error
    if actions.dtype.kind not in "fiu" or actions.shape[1:] != (joint_count,) or not len(actions):
        raise ValueError(
            f"its actions are {actions.dtype} of shape {actions.shape}, not numbers of shape (steps, {joint_count})"
        )
    return [[float(value) for value in action] for action in actions[:most_steps]]
