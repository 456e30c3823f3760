"""Served policies, against policies_server.py. That runs in Thea's .venv, since openpi-client needs an older NumPy."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
import unittest
import zlib
from pathlib import Path
from unittest.mock import patch

import numpy as np
from policies_arm import FRAMES, PRESENT, RANGES, opened
from thea_robot.lerobot.errors import ArmError

HERE = Path(__file__).resolve().parent
KEY = "not-a-real-key"


def answer(policy, prompt="Turn.", frames=FRAMES):
    """The policy's own deadline ends this."""
    while (target := policy.act(PRESENT, frames, prompt)) is None:
        pass
    return target


class Served(unittest.TestCase):
    def serve(self, *key):
        command = [HERE.parents[1] / ".venv/bin/python", HERE / "policies_server.py", *key]
        self.server = self.enterContext(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        self.addCleanup(self.server.kill)
        self.url = f"ws://127.0.0.1:{self.event('port')}"

    def reserve_port(self):
        own = self.enterContext(socket.socket())
        own.bind(("127.0.0.1", 0))
        self.url = f"ws://127.0.0.1:{own.getsockname()[1]}"
        return own

    def event(self, name):
        return next(event[name] for event in map(json.loads, self.server.stdout) if name in event)

    def open(self, **given):
        policy = opened(url=self.url, **given)
        self.addCleanup(policy.reset)
        return policy

    def assert_threads_end(self):
        for thread in threading.enumerate():
            if thread.name == "policy connection":
                thread.join(10)
                self.assertFalse(thread.is_alive())

    def test_openpis_decoder_reads_the_observation_and_a_chunk_is_used_in_order(self):
        self.serve()
        policy = self.open()
        # A camera may hand over a view, such as one from BGR to RGB.
        frames = {**FRAMES, "wrist": FRAMES["wrist"][..., ::-1]}
        self.assertEqual([answer(policy, frames=frames)["shoulder_pan"] for _ in range(4)], [10, 20, 30, 10])
        pictures = {
            f"observation/{name}": ["uint8", [96, 128, 3], zlib.crc32(np.ascontiguousarray(each))]
            for name, each in frames.items()
        }
        state = ["float32", [6], [1, 2, 3, 4, 5, 6]]
        self.assertEqual(self.event("seen"), {"observation/state": state, **pictures, "prompt": "Turn."})

    def test_keys_order_and_unit_follow_the_settings(self):
        self.serve()
        policy = self.open(cameras={"image": "wrist"}, state_key="state", joints=[*RANGES][::-1], use_degrees=False)
        target, seen = answer(policy), self.event("seen")
        self.assertEqual(seen.keys(), {"image", "state", "prompt"})
        np.testing.assert_allclose(seen["state"][2], [6, *(value / 1.1 for value in (5, 4, 3, 2, 1))], rtol=1e-6)
        self.assertEqual(target["gripper"], 10)
        self.assertAlmostEqual(target["shoulder_pan"], 55)

    def test_settings_that_do_not_fit_the_arm_are_refused(self):
        self.reserve_port()
        self.assertRaisesRegex(ArmError, 'needs the camera "top"', self.open, cameras={"image": "top"})
        self.assertRaisesRegex(ArmError, "is for the joints hip", self.open, joints=["hip"])
        self.assertRaisesRegex(ArmError, "under one key", self.open, cameras={"prompt": "front"})

    def test_a_chunk_is_bounded(self):
        self.serve()
        for given, steps in [({}, 50), ({"replan_steps": 2}, 2)]:
            policy = self.open(**given)
            pans = [answer(policy, "Turn." if step else "long")["shoulder_pan"] for step in range(steps + 1)]
            self.assertEqual(pans, [1] * steps + [10])

    def test_a_bad_reply_fails_and_the_next_call_works(self):
        self.serve()
        policy = self.open()
        for prompt, words in {
            "wild": "shoulder_pan at 400",
            "wide": r"shape \(3, 32\), not numbers of shape \(steps, 6\)",
            "flat": r"shape \(6,\)",
            "empty": r"shape \(0, 6\)",
            "words": "<U1",
            "none": "no `actions` array",
            "garbled": "no `actions` array",
            "huge": "too big",
            "raise": "it raised: .*KeyError: 'observation/joint_position",
        }.items():
            with self.subTest(prompt):
                self.assertRaisesRegex(Exception, words, answer, policy, prompt)
        self.assertEqual(answer(policy, "nan")["shoulder_pan"], 10)
        self.assertRaisesRegex(ValueError, "shoulder_pan at nan", answer, policy)
        self.assertEqual(answer(policy)["shoulder_pan"], 10)

    def test_an_answer_from_before_a_reset_is_dropped(self):
        self.serve()
        policy = self.open()
        self.assertIsNone(policy.act(PRESENT, FRAMES, "slow"))
        self.assertEqual(self.event("seen")["prompt"], "slow")
        policy.reset()
        self.assertIsNone(policy.act(PRESENT, FRAMES, "Turn."))
        os.write(self.server.stdin.fileno(), b"\n")
        self.assertEqual(answer(policy)["shoulder_pan"], 10)
        self.assertTrue(self.event("closed"))
        policy.reset()
        self.assertEqual(answer(policy)["shoulder_pan"], 10)

    def test_no_step_blocks_while_the_server_is_silent_and_the_deadline_ends_the_wait(self):
        self.serve()
        thinking = self.open()
        self.reserve_port().listen()
        never_greeted = self.open()
        for policy in (thinking, never_greeted):
            with patch("thea_robot.lerobot.policies.served.monotonic", return_value=0) as clock:
                took = []
                for _ in range(20):
                    began = time.monotonic()
                    self.assertIsNone(policy.act(PRESENT, FRAMES, "slow"))
                    took.append(time.monotonic() - began)
                # The median, since a busy machine may delay any one step.
                self.assertLess(np.median(took), 0.03)
                clock.return_value = 31
                self.assertRaisesRegex(TimeoutError, "did not answer in 30 s.*turn.timeout_sec", answer, policy)
            self.assert_threads_end()

    def test_a_server_that_is_down_fails_the_call_and_not_the_start(self):
        self.reserve_port()
        self.assertRaisesRegex(RuntimeError, f"{self.url} failed: .*refused.*turn.url", answer, self.open())

    def test_a_server_that_dies_fails_the_call(self):
        self.serve()
        policy = self.open()
        self.assertIsNone(policy.act(PRESENT, FRAMES, "slow"))
        self.event("seen")
        self.server.kill()
        self.assertRaisesRegex(RuntimeError, "the connection closed", answer, policy)
        self.assert_threads_end()

    def test_the_key_is_sent_and_never_shown(self):
        self.serve(KEY)
        self.assertRaisesRegex(RuntimeError, "HTTP 401", answer, self.open())
        self.assertRaisesRegex(RuntimeError, "names POLICY_KEY", answer, self.open(api_key_env="POLICY_KEY"))
        with patch.dict(os.environ, POLICY_KEY=f"{KEY}\n"):
            policy = self.open(api_key_env="POLICY_KEY", replan_steps=1)
        self.assertEqual(answer(policy)["shoulder_pan"], 10)
        with self.assertRaisesRegex(RuntimeError, r"joint_position \[the key\]") as raised:
            answer(policy, "raise")
        self.assertNotIn(KEY, str(raised.exception))

    def test_it_imports_neither_torch_nor_lerobot(self):
        self.serve()
        script = (
            f"import sys; from policies_served import answer, opened; answer(opened(url={self.url!r}));"
            "print({'torch', 'lerobot'} & sys.modules.keys())"
        )
        self.assertEqual(subprocess.check_output([sys.executable, "-c", script], cwd=HERE, timeout=60), b"set()\n")
