"""Checkpoints that LeRobot's own code wrote, and loads."""

import json
import os
import tempfile
import unittest
from pathlib import Path

import torch
from checkpoint import save, save_each_aim, small_act, statistics
from huggingface_hub import save_torch_state_dict
from lerobot.configs.types import NormalizationMode
from lerobot.policies.factory import make_pre_post_processors
from policies_arm import FRAMES, PRESENT, RANGES, opened
from policies_models import IMAGES, save_fine_tuned, shrunk_pi0, small_pi0, small_smolvla
from safetensors.torch import load_file, save_file
from thea_robot.lerobot.errors import ArmError
from thea_robot.lerobot.policies.files import read_weights
from thea_robot.lerobot.policies.weights import check_weights

STATE = "observation.state"


def rewrite(file, change):
    content = json.loads(file.read_text())
    change(content)
    file.write_text(json.dumps(content))


def drop_step(file, name):
    rewrite(file, lambda whole: whole.update(steps=[each for each in whole["steps"] if each["registry_name"] != name]))


class Case(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())) / "checkpoint"

    def open(self, **given):
        return opened(path=str(self.folder), **given)

    def assert_refused(self, words, **given):
        with self.assertRaisesRegex(ArmError, rf"\Arobot\.lerobot\.policies\.turn.*{words}.*\Z"):
            self.open(**given)


class Act(Case):
    def save(self, measured, **modes):
        act = small_act()
        act.config.normalization_mapping.update(modes)
        save(self.folder, act, make_pre_post_processors(act.config, dataset_stats=measured))

    def pan(self, **given):
        return self.open(**given).act(PRESENT, FRAMES, "Turn.")["shoulder_pan"]

    def test_actions_are_in_degrees_and_in_range(self):
        self.save(statistics(60.0))
        self.assertAlmostEqual(self.pan(), 60, delta=1)
        self.assertAlmostEqual(self.pan(use_degrees=False), 66, delta=1)
        self.save(statistics(111.5))
        self.assertEqual(self.pan(), 110)

    def test_an_action_that_is_nan_or_far_out_of_range_is_not_sent(self):
        save_each_aim(self.folder.parent)
        for name, words in [("wild", "shoulder_pan at (399|400)"), ("nan", "shoulder_pan at nan")]:
            self.folder = self.folder.with_name(name)
            self.assertRaisesRegex(ValueError, words, self.pan)

    def test_other_joints_and_cameras_are_refused(self):
        self.save(statistics(60.0))
        self.assert_refused("is for the joints hip", joints=["hip"])
        self.assert_refused("another order", joints=list(reversed(RANGES)))
        self.assert_refused('needs the camera "front"', frames={"side": FRAMES["front"]})
        self.assert_refused("trained on 128x96 pictures", frames={"front": FRAMES["front"][:48]})
        self.assert_refused("cameras names top", cameras={"top": "front"})
        (self.folder / "train_config.json").unlink()
        self.assert_refused("List them in `joints`")
        rewrite(self.folder / "config.json", lambda config: config["input_features"][STATE].update(shape=[32]))
        self.assert_refused(r"observation.state of shape \(32,\)", joints=list(RANGES))

    def test_statistics_under_other_keys_are_refused(self):
        measured = statistics(60.0)
        measured["so100.buffer.action"] = measured.pop("action")
        self.save(measured)
        self.assert_refused("no mean of action")

    def test_statistics_that_are_missing_misshapen_or_not_finite_are_refused(self):
        for name in (STATE, "action"):
            for flawed, words in [
                ({"mean": torch.zeros(6)}, f"no std of {name}"),
                ({"mean": torch.zeros(1), "std": torch.ones(1)}, rf"mean of {name} .* shape \(1,\)"),
                ({"mean": torch.zeros(6), "std": torch.full((6,), float("inf"))}, f"std of {name} .* not finite"),
                ({"mean": torch.full((6,), float("nan")), "std": torch.ones(6)}, f"mean of {name} .* not finite"),
            ]:
                with self.subTest(words):
                    self.save({**statistics(60.0), name: flawed})
                    self.assert_refused(words)

    def test_each_mode_needs_its_own_statistics(self):
        for mode, low, high in [("MIN_MAX", "min", "max"), ("QUANTILES", "q01", "q99"), ("QUANTILE10", "q10", "q90")]:
            with self.subTest(mode):
                self.save(statistics(60.0), ACTION=NormalizationMode(mode))
                self.assert_refused(f"no {low} of action")
                bounds = {low: torch.full((6,), 39.5), high: torch.full((6,), 40.5)}
                self.save({**statistics(60.0), "action": bounds}, ACTION=NormalizationMode(mode))
                self.assertAlmostEqual(self.pan(), 40, delta=1)

    def test_a_state_that_is_not_normalised_needs_no_statistics(self):
        measured = statistics(60.0)
        del measured[STATE]
        self.save(measured, STATE=NormalizationMode.IDENTITY)
        self.assertAlmostEqual(self.pan(), 60, delta=1)

    def test_a_processor_without_its_step_is_refused(self):
        self.save(statistics(60.0))
        drop_step(self.folder / "policy_postprocessor.json", "unnormalizer_processor")
        self.assert_refused("do not normalise action")


class SmolVla(Case):
    def setUp(self):
        super().setUp()
        self.model = small_smolvla(self.folder.parent / "backbone")

    def test_a_fine_tuned_one_sees_the_cameras_of_its_dataset_at_their_own_size(self):
        renames = {"front": "camera1", "hand": "camera2"}
        # LeRobot 0.6 keeps the statistics under the dataset's names, and 0.7 renames them.
        for pictures in (renames.keys(), renames.values()):
            save_fine_tuned(self.folder, self.model, renames, pictures)
            self.assert_refused('needs the camera "hand"')
            policy = self.open(cameras={"hand": "wrist"})
            self.assertEqual(policy.cameras, {f"{IMAGES}front": "front", f"{IMAGES}hand": "wrist"})
            seen = self.first_action(policy, FRAMES)
            self.assertAlmostEqual(seen["shoulder_pan"], 10, delta=3)
            self.assertEqual(self.first_action(policy, FRAMES), seen)
            for name in FRAMES:
                self.assertNotEqual(self.first_action(policy, {**FRAMES, name: FRAMES[name] * 0}), seen)

    def test_without_renames_it_needs_only_the_cameras_that_its_dataset_had(self):
        save_fine_tuned(self.folder, self.model, {}, ["camera2"])
        self.assert_refused("cameras names camera1, but the policy reads: camera2", cameras={"camera1": "front"})
        policy = self.open(cameras={"camera2": "front"})
        self.assertAlmostEqual(self.first_action(policy, FRAMES)["shoulder_pan"], 10, delta=3)

    def first_action(self, policy, frames):
        torch.manual_seed(0)
        policy.reset()
        return policy.act(PRESENT, frames, "Turn.")


class Pi0(Case):
    def setUp(self):
        super().setUp()
        self.enterContext(shrunk_pi0())
        self.weights = self.folder / "model.safetensors"

    def save(self, spread=0.5, **more):
        model = small_pi0(**more)
        save_fine_tuned(self.folder, model, {"front": "base_0_rgb"}, spread=spread)
        return model

    def test_it_runs_with_a_state_of_32_entries_and_one_camera(self):
        self.save()
        policy = self.open()
        self.assertEqual(policy.cameras, {f"{IMAGES}front": "front"})
        self.assertAlmostEqual(policy.act(PRESENT, FRAMES, "Turn.")["shoulder_pan"], 10, delta=3)

    def test_weights_that_its_loader_renames_or_casts_are_accepted(self):
        self.save()
        saved = load_file(self.weights)
        save_file({name.removeprefix("model."): each.bfloat16() for name, each in saved.items()}, self.weights)
        self.assertAlmostEqual(self.open().act(PRESENT, FRAMES, "Turn.")["shoulder_pan"], 10, delta=3)

    def test_a_file_that_is_cut_off_or_missing_is_refused(self):
        self.save()
        os.truncate(self.weights, self.weights.stat().st_size // 2)
        self.assert_refused("cut off or damaged")
        self.weights.unlink()
        self.assert_refused("has no model.safetensors")

    def test_a_file_that_does_not_fit_the_model_is_refused(self):
        self.save()
        saved = {name: each.clone() for name, each in load_file(self.weights).items()}
        name = "model.action_out_proj.weight"
        for tensors, words in [
            ({other: each for other, each in saved.items() if other != name}, f"1 of the model's .* {name}"),
            ({**saved, name: saved[name][:7].clone()}, f"1 of the model's .* {name}"),
            ({f"base_model.{other}": each for other, each in saved.items()}, "did not come from the file"),
            ({**saved, "model.state_proj.lora_A.weight": torch.randn(4, 32)}, "1 of the file's .*lora_A"),
        ]:
            with self.subTest(words):
                save_file(tensors, self.weights)
                self.assert_refused(words)

    def test_a_lora_adapter_is_refused_and_runs_once_merged(self):
        model = self.save()
        self.weights.unlink()
        model.config.pretrained_path = self.folder
        adapted = model.wrap_with_peft(peft_cli_overrides={"method_type": "LORA", "r": 2})
        adapted.save_pretrained(self.folder)
        self.assert_refused("LoRA")
        self.folder = self.folder.with_name("merged")
        save_fine_tuned(self.folder, adapted.merge_and_unload(), {"front": "base_0_rgb"})
        self.assertAlmostEqual(self.open().act(PRESENT, FRAMES, "Turn.")["shoulder_pan"], 10, delta=3)

    def test_shards_are_read_as_one_file(self):
        whole = {"first": torch.randn(100), "second": torch.randn(100)}
        self.folder.mkdir()
        save_torch_state_dict(whole, self.folder, max_shard_size=500)
        saved = read_weights("turn", str(self.folder))
        self.assertEqual(saved.keys(), whole.keys())
        check_weights("turn", whole, saved)
        whole["second"][-1] += 1
        self.assertRaisesRegex(ArmError, "such as second", check_weights, "turn", whole, saved)

    def test_relative_actions_count_from_the_state_of_their_chunk(self):
        # With no spread, each action is 10 degrees of pan from its anchor. The gripper's is absolute.
        self.save(spread=0.0, use_relative_actions=True)
        policy, present, pans = self.open(), PRESENT, []
        for _ in range(10):
            target = policy.act(present, FRAMES, "Turn.")
            self.assertEqual(target["gripper"], 30)
            pans.append(target["shoulder_pan"])
            present = {**PRESENT, "shoulder_pan": pans[-1]}
        self.assertEqual(pans, [11] * 4 + [21] * 4 + [31] * 2)
        policy.reset()
        self.assertEqual(policy.act({**PRESENT, "shoulder_pan": -50}, FRAMES, "Turn.")["shoulder_pan"], -40)

    def test_relative_actions_that_nothing_makes_absolute_are_refused(self):
        self.save(use_relative_actions=True)
        drop_step(self.folder / "policy_postprocessor.json", "absolute_actions_processor")
        self.assert_refused("has relative actions")
