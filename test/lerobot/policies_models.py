"""Tiny, untrained SmolVLA and pi0 models, of LeRobot's own classes."""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch
from checkpoint import JOINTS, features, save, statistics
from lerobot.policies.factory import make_pre_post_processors
from lerobot.policies.pi0 import modeling_pi0
from lerobot.policies.pi0.configuration_pi0 import PI0Config
from lerobot.policies.smolvla.configuration_smolvla import SmolVLAConfig
from lerobot.policies.smolvla.modeling_smolvla import SmolVLAPolicy
from tokenizers import Tokenizer, models
from transformers import AutoConfig, AutoProcessor, AutoTokenizer, PreTrainedTokenizerFast

IMAGES = "observation.images."
SMOLVLM = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
SMALL = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


def small_smolvla(backbone):
    """It has the features of smolvla_base. The backbone's tokenizer and configuration come from the Hub."""
    vlm = AutoConfig.from_pretrained(SMOLVLM)
    vlm.text_config.update({**SMALL, "num_key_value_heads": 1, "head_dim": 16})
    vlm.vision_config.update({**SMALL, "image_size": 64})
    for part in (vlm, AutoProcessor.from_pretrained(SMOLVLM)):
        part.save_pretrained(backbone)
    config = SmolVLAConfig(
        **features([f"{IMAGES}camera{number}" for number in (1, 2, 3)], (3, 256, 256)),
        vlm_model_name=str(backbone),
        resize_imgs_with_padding=(64, 64),
        num_vlm_layers=2,
        num_steps=2,
        chunk_size=4,
        n_action_steps=4,
        device="cpu",
    )
    return SmolVLAPolicy(config)


@contextmanager
def shrunk_pi0():
    """LeRobot fixes pi0's size at billions of weights, and its tokenizer is gated. Its loader is left as it is."""

    def shrunk(build):
        def build_small(config):
            getattr(config, "text_config", config).update({**SMALL, "num_attention_heads": 8, "vocab_size": 8})
            if hasattr(config, "vision_config"):
                config.vision_config.update({**SMALL, "projection_dim": 32})
            return build(config=config)

        return build_small

    words = Tokenizer(models.WordLevel({"<pad>": 0, "<unk>": 1}, unk_token="<unk>"))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>")
    gemma = modeling_pi0.GemmaConfig(width=32, depth=2, mlp_dim=32, num_heads=8, num_kv_heads=1, head_dim=8)
    with ExitStack() as patches:
        patches.enter_context(patch.object(AutoTokenizer, "from_pretrained", return_value=tokenizer))
        patches.enter_context(patch.object(modeling_pi0, "get_gemma_config", return_value=gemma))
        for name in ("PaliGemmaForConditionalGenerationWithPiGemma", "PiGemmaForCausalLM"):
            patches.enter_context(patch.object(modeling_pi0, name, shrunk(getattr(modeling_pi0, name))))
        yield


def small_pi0(**more):
    """It has the inputs of pi0_base. It needs `shrunk_pi0`."""
    pictures = [IMAGES + name for name in ("base_0_rgb", "left_wrist_0_rgb", "right_wrist_0_rgb")]
    config = PI0Config(
        **features(pictures, (3, 224, 224), state_size=32),
        image_resolution=(28, 28),
        num_inference_steps=2,
        chunk_size=6,
        n_action_steps=4,
        action_feature_names=[f"{joint}.pos" for joint in JOINTS],
        device="cpu",
        **more,
    )
    policy = modeling_pi0.PI0Policy(config)
    # As after training, no tensor is still the constant that it began as.
    with torch.no_grad():
        for weight in policy.parameters():
            weight.add_(torch.randn_like(weight) / 50)
    return policy


def save_fine_tuned(folder, policy, renames, pictures=None, spread=0.5):
    """As `lerobot-train --policy.path` does: the base's features stay, with the dataset's statistics and renames."""
    measured = statistics(10.0, [IMAGES + name for name in pictures or renames.values()], spread)
    before, after = make_pre_post_processors(policy.config, dataset_stats=measured)
    before.steps[0].rename_map = {IMAGES + old: IMAGES + new for old, new in renames.items()}
    return save(folder, policy, (before, after))
