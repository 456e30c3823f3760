"""Proves that a model holds the weights of its file. Some of LeRobot's loaders catch errors, and leave random ones."""

from collections.abc import Mapping
from typing import Any

import torch

from thea_robot.lerobot.errors import ArmError


def check_weights(key: str, in_use: Mapping[str, Any], saved: Mapping[str, Any]) -> None:
    """Each tensor in use must be a saved one, and each saved one must be in use."""
    for flaw, names in (
        ("of the model's weights did not come from the file", _unmatched(in_use, saved)),
        ("of the file's weights are not in the model", _unmatched(saved, in_use)),
    ):
        if names:
            raise ArmError(
                f"{key}.path did not load whole: {len(names)} {flaw}, such as {names[0]}. "
                "Use a complete checkpoint, with the versions of LeRobot and transformers that wrote it."
            )


def _unmatched(tensors: Mapping[str, Any], others: Mapping[str, Any]) -> list[str]:
    # Loaders rename tensors, and tied ones are saved once. So one whose name is missing is looked for by its values.
    return [
        name
        for name, tensor in tensors.items()
        if not any(_same(tensor, other) for other in ([others[name]] if name in others else others.values()))
    ]


def _same(one: Any, other: Any) -> bool:
    if one.shape != other.shape:
        return False
    # A loader may change the precision, so they are compared at the lower one.
    fine, coarse = sorted((one.flatten(), other.flatten()), key=lambda tensor: -tensor.element_size())
    # The first few values rule out most pairs at little cost.
    return all(_equal(fine[:end].to(coarse), coarse[:end]) for end in (16, None))


def _equal(one: Any, other: Any) -> bool:
    # NaN in the file is no fault of loading. It shows in the first action, which is then not sent.
    return bool(torch.equal(one, other) or torch.allclose(one, other, rtol=0, atol=0, equal_nan=True))
