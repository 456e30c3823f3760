import base64
import io
import threading
import time
import unittest
from unittest.mock import patch

import numpy as np
from PIL import Image
from thea_robot import NothingMovedError, Robot
from thea_robot.answers import answer_of, command_answer_of
from thea_robot.endpoint import Endpoint
from thea_robot.motions import Motions
from thea_robot.run import Run
from thea_robot.tool import Tool
from thea_robot.verdicts import verdict_answer_of


def pick(target: str, speed: float = 0.1):
    pass


class Mistakes(unittest.TestCase):
    def test_a_function_whose_call_would_run_nothing(self):
        async def later():
            pass

        def stepping():
            yield

        self.assertRaisesRegex(TypeError, "later is async", Robot("a").motion, later)
        self.assertRaisesRegex(TypeError, "later is async", Robot("a").halt, later)
        self.assertRaisesRegex(TypeError, "only a motion may", Robot("a").halt, stepping)
        self.assertRaisesRegex(TypeError, "nothing has run", answer_of, stepping(), "text")

    def test_a_motion_with_no_halt(self):
        robot = Robot("a")
        robot.motion(pick)
        self.assertRaisesRegex(RuntimeError, "@robot.halt", robot.serve)

    def test_a_post_condition_that_names_no_argument(self):
        self.assertRaisesRegex(ValueError, "{thing}", Robot("a").motion(post_condition="Holds {thing}."), pick)

    def test_http_with_a_short_token(self):
        self.assertRaisesRegex(ValueError, "THEA_ROBOT_TOKEN", Robot("a").serve, port=0, token="short")

    def test_arguments(self):
        tool = Tool(pick, moves=True)
        self.assertEqual(tool.read({"target": "cup"}), {"target": "cup", "speed": 0.1})
        for bad in ({}, {"target": "cup", "sped": 1}, {"target": "cup", "speed": "NaN"}):
            self.assertRaisesRegex(ValueError, "bad arguments for pick", tool.read, bad)


class Answers(unittest.TestCase):
    def test_pictures(self):
        for picture in (np.ones((40, 60, 3)), np.full((40, 60), 255, np.uint8), np.full((40, 60, 4), 255)):
            [sent] = answer_of(("seen", picture), "summary")["visual_outputs"]
            image = Image.open(io.BytesIO(base64.b64decode(sent["data"])))
            self.assertEqual((image.size, image.getpixel((5, 5))), ((60, 40), (255, 255, 255)))
        self.assertRaisesRegex(ValueError, "shape", answer_of, np.zeros((3, 40, 60)), "summary")
        self.assertRaisesRegex(ValueError, "outside 0 to 1", answer_of, np.full((40, 60), 2.5), "summary")

    def test_values(self):
        self.assertEqual(
            answer_of({"pose": np.eye(2), "gap": float("nan")}, "text"),
            {"success": True, "pose": [[1, 0], [0, 1]], "gap": None},
        )

    def test_failures(self):
        for failure in (False, np.False_, (False, "no"), {"success": False, "reason": "no"}):
            self.assertIs(command_answer_of(failure, "move")["success"], False)

    def test_only_a_bool_is_a_verdict(self):
        self.assertEqual(verdict_answer_of(np.True_, "")["status"], "success")
        self.assertEqual(verdict_answer_of(False, "", more_to_run=True)["status"], "process")
        for truthy in ([1], "no", 1):
            self.assertRaises(TypeError, verdict_answer_of, truthy, "")


class Halting(unittest.TestCase):
    def test_the_brake_frees_a_blocking_call_and_has_the_last_word(self):
        said, begun, freed = [], threading.Event(), threading.Event()

        def move():
            begun.set()
            freed.wait(30)
            said.append("a last command")

        motions = Motions(lambda: (said.append("brake"), freed.set())[1])
        motions.start(Run("move", move, None, None), None)
        begun.wait(30)
        self.assertRaisesRegex(NothingMovedError, "still running", motions.start, Run("two", move, None, None), None)
        motions.halt("test").result(30)
        self.assertEqual(said[-2:], ["a last command", "brake"])

    def test_the_watchdog_goes_on_until_the_halt_says_yes(self):
        for yes in (None, True, 0, "OK", {"success": True, "at": 3}, (True, "held")):
            answers = [-1, 3102, "Robot is not connected.", {"code": 9}, False, yes]
            motions = Motions(lambda answers=answers: answers.pop(0))
            motions.start(Run("move", lambda: None, None, None), None).result(30)
            motions.latest.ended.wait(30)
            fired = 0
            for later in range(1, 20):
                with patch("time.monotonic", return_value=time.monotonic() + 10 * later):
                    before = motions._own_halt
                    motions.watch()
                if motions._own_halt is not before:
                    fired += 1
                    motions._own_halt.result(30)
            self.assertEqual((fired, answers), (6, []), yes)

    def test_a_robot_that_was_not_moved_is_left_alone(self):
        said = []
        motions = Motions(lambda: said.append("brake"))
        motions.watch()
        motions.close()
        self.assertEqual(said, [])


class Serving(unittest.TestCase):
    def endpoint(self, host, certificate=None, key=None, unencrypted=False):
        return Endpoint(host, 0, "a-token-for-this-test", certificate, key, unencrypted=unencrypted)

    def test_only_loopback_goes_without_tls_or_a_choice(self):
        for host in ("127.0.0.1", "::1", "localhost"):
            self.assertRegex(self.endpoint(host).url(1), "^http://")
        for host in ("0.0.0.0", "::", "", "192.168.1.7", "arm.local"):
            self.assertRaisesRegex(ValueError, "certificate=.*unencrypted=True", self.endpoint, host)
            self.assertRaises(ValueError, self.endpoint, host, unencrypted="false")
            self.assertEqual(self.endpoint(host, unencrypted=True).host, host)

    def test_files_that_are_no_certificate(self):
        self.assertRaisesRegex(ValueError, "no certificate", self.endpoint, "localhost", key="robot.key")
        for file in (__file__, "missing.crt"):
            self.assertRaisesRegex(ValueError, "as PEM", self.endpoint, "localhost", file)


unittest.main()
