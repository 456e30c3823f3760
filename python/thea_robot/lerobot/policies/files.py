"""Reads a checkpoint's files, in a folder or on the Hugging Face Hub, without LeRobot's loaders."""

# mypy: disable-error-code="import-not-found"

import json
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from lerobot.utils.constants import HF_LEROBOT_HOME
from safetensors import SafetensorError
from safetensors.torch import load_file

from thea_robot.lerobot.errors import ArmError

WEIGHTS = "model.safetensors"


def joints_in_dataset(path: str) -> list[str] | None:
    """Most checkpoints give only the number of their joints, and the dataset that they were trained on."""
    if not (training := _find(path, "train_config.json")):
        return None
    dataset = json.loads(training.read_bytes())["dataset"]
    info = Path(dataset.get("root") or HF_LEROBOT_HOME / dataset["repo_id"]) / "meta/info.json"
    names = json.loads(info.read_bytes())["features"].get("action", {}).get("names") if info.is_file() else None
    # Some datasets group the names, as in {"motors": [...]}.
    return [name for group in names.values() for name in group] if isinstance(names, dict) else names


def read_weights(key: str, path: str) -> dict[str, Any]:
    """The saved tensors by name. They are mapped into memory, not copied."""
    if _find(path, "adapter_config.json"):
        raise ArmError(
            f"{key}.path holds a LoRA or other PEFT adapter, not a whole model. "
            "Merge it into its base model with PEFT's merge_and_unload(), and save that in a new folder."
        )
    names = [WEIGHTS]
    if not _find(path, WEIGHTS) and (index := _find(path, f"{WEIGHTS}.index.json")):
        names = sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
    saved = {}
    for name in names:
        if not (file := _find(path, name)):
            raise ArmError(f"{key}.path has no {name}. Copy or download the checkpoint again.")
        try:
            saved.update(load_file(file))
        except SafetensorError as error:
            raise ArmError(
                f"{key}.path has a {name} that is cut off or damaged ({error}). Copy or download it again."
            ) from error
    return saved


def _find(path: str, name: str) -> Path | None:
    if Path(path).is_dir():
        return file if (file := Path(path) / name).is_file() else None
    try:
        return Path(hf_hub_download(path, name))
    except EntryNotFoundError:
        return None
