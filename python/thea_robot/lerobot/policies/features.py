"""Whether what a checkpoint reads and writes fits this arm: shapes, statistics and cameras."""

from collections.abc import Mapping
from typing import Any

from lerobot.processor import NormalizerProcessorStep, RenameObservationsProcessorStep, UnnormalizerProcessorStep

from thea_robot.lerobot.errors import ArmError
from thea_robot.lerobot.policies.policy import require_camera

IMAGES = "observation.images."
STATE = "observation.state"
ACTION = "action"
STATISTICS = {
    "MEAN_STD": ("mean", "std"),
    "MIN_MAX": ("min", "max"),
    "QUANTILES": ("q01", "q99"),
    "QUANTILE10": ("q10", "q90"),
}


def check_shapes(key: str, config: Any, joint_count: int) -> None:
    for name, feature in {**config.input_features, **config.output_features}.items():
        shape = tuple(feature.shape)
        if name.startswith(IMAGES) or (name in (STATE, ACTION) and shape == (joint_count,)):
            continue
        # A policy that pads its state keeps its base model's shape when it is fine-tuned. Its statistics tell the size.
        padded = getattr(config, "max_state_dim", None)
        if name == STATE and padded and (shape == (padded,) or _mode(config.normalization_mapping, "STATE")):
            continue
        raise ArmError(
            f"{key} has {name} of shape {shape}, which does not fit this arm. Fine-tune it on a dataset of this arm."
        )


def check_statistics(key: str, config: Any, before: Any, after: Any, joint_count: int) -> None:
    """LeRobot silently skips a feature whose statistics it lacks, and raw outputs would then go out as degrees."""
    features = {**config.input_features, **config.output_features}
    for name, kind, steps in (
        (ACTION, "ACTION", _steps(after, UnnormalizerProcessorStep)),
        (STATE, "STATE", [step for step in _steps(before, NormalizerProcessorStep) if _reads_state(step)]),
    ):
        applied = [(step, mode) for step in steps if (mode := _mode(step.norm_map, kind))]
        flaws = [_flaw(step.state_dict(), name, mode, joint_count) for step, mode in applied]
        if not applied and _mode(config.normalization_mapping, kind):
            flaws.append(f"its processors do not normalise {name}")
        if name in features and (flaw := next(filter(None, flaws), None)):
            raise ArmError(
                f"{key}.path was trained on normalised values, but {flaw}. "
                "Use a checkpoint that was trained or fine-tuned on a dataset of this arm."
            )


def match_cameras(
    key: str, config: Any, before: Any, given: Mapping[str, str], cameras: Mapping[str, Any]
) -> dict[str, str]:
    """By the key under which the preprocessor takes a picture: the arm's camera."""
    wanted = {name.removeprefix(IMAGES): feature for name, feature in _trained_cameras(config, before).items()}
    if stray := given.keys() - wanted.keys():
        raise ArmError(f"{key}.cameras names {min(stray)}, but the policy reads: {', '.join(wanted) or 'none'}.")
    # The shapes of such a policy are its base model's, and say nothing of its training pictures.
    resizes = getattr(config, "resize_imgs_with_padding", None) or getattr(config, "image_resolution", None)
    matched = {}
    for name, feature in wanted.items():
        own = matched[IMAGES + name] = given.get(name, name)
        require_camera(key, name, own, cameras)
        _, height, width = feature.shape
        if not resizes and (cameras[own].height, cameras[own].width) != (height, width):
            raise ArmError(f'{key} was trained on {width}x{height} pictures. Give the camera "{own}" that size.')
    return matched


def _trained_cameras(config: Any, before: Any) -> dict[str, Any]:
    """The picture features that training filled, by the dataset's names, which the preprocessor renames."""
    renames = _steps(before, RenameObservationsProcessorStep)
    in_dataset = {new: old for step in renames for old, new in step.rename_map.items()}
    features = {name: feature for name, feature in config.input_features.items() if name.startswith(IMAGES)}
    if hasattr(config, "empty_cameras"):
        # Such a policy lists its base model's cameras, and masks those that it is not given. The statistics have an
        # entry for each camera of the dataset.
        measured = {name for step in _steps(before, NormalizerProcessorStep) for name in step.stats}
        filled = {name: each for name, each in features.items() if name in in_dataset or name in measured}
        features = filled or {name: each for name, each in features.items() if "empty_camera_" not in name}
    return {in_dataset.get(name, name): feature for name, feature in features.items()}


def _steps(pipeline: Any, kind: type) -> list[Any]:
    return [step for step in pipeline.steps if isinstance(step, kind)]


def _reads_state(normalizer: Any) -> bool:
    only = normalizer.normalize_observation_keys
    return STATE in normalizer.features and (only is None or STATE in only)


def _mode(modes: Mapping[str, Any], kind: str) -> str | None:
    """How that kind of feature is normalised, if it is."""
    mode = modes.get(kind, "IDENTITY")
    return None if mode == "IDENTITY" else str(getattr(mode, "value", mode))


def _flaw(statistics: Mapping[str, Any], name: str, mode: str, joint_count: int) -> str | None:
    for part in STATISTICS[mode]:
        values = statistics.get(f"{name}.{part}")
        if values is None:
            return f"its statistics have no {part} of {name}"
        if tuple(values.shape) != (joint_count,):
            return f"the {part} of {name} in its statistics has the shape {tuple(values.shape)}, not ({joint_count},)"
        if not values.isfinite().all():
            return f"the {part} of {name} in its statistics is not finite"
    return None
