import json
import math
import re
import tempfile
import unittest
from itertools import pairwise
from pathlib import Path

import numpy as np
import pybullet as p
import pybullet_data
from panda import HOME, NAMES, URDF, Panda
from pybullet_utils.bullet_client import BulletClient
from rig import attach
from thea_robot import NothingMovedError, Robot
from thea_robot.arm import BlockedError, RefusedError
from thea_robot.arm.clearance import Clearance, Hand, Margins
from thea_robot.arm.model import Model
from thea_robot.arm.urdf import read_urdf
from thea_robot.arm.workspace import Workspace

MUG = {"keep_out": {"mug": {"box": [[0.42, -0.4, 0], [0.58, -0.2, 0.2]], "slow_within_m": 0.1}}}
DATA = Path(pybullet_data.getDataPath())


class Case(unittest.TestCase):
    def folder(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return Path(folder.name)

    def open(self, workspace=None, *, solid=True):
        self.panda, self.kept = Panda(workspace if solid else None), self.folder()
        self.addCleanup(self.panda.close)
        self.restart(workspace)

    def restart(self, workspace=None):
        self.rig = attach(self.panda, self.kept)
        self.rig.workspace, self.arm = workspace or {}, self.rig.arm

    def to(self, x_m, y_m, z_m, pitch_deg=-90, **more):
        verdict = self.rig.call("move_gripper_to", x_m=x_m, y_m=y_m, z_m=z_m, pitch_deg=pitch_deg, **more)
        self.assertEqual(verdict.status, "success")
        self.assertLess(math.dist(self.panda.tip()[0], (x_m, y_m, z_m)), 0.002)

    def refusal(self, tool, /, **arguments):
        sent = len(self.panda.sent)
        with self.assertRaises(NothingMovedError) as raised:
            self.rig.call(tool, **arguments)
        self.assertEqual(len(self.panda.sent), sent)
        return str(raised.exception)

    def speeds(self, since=0):
        return [(b, math.dist(a, b) / (later - at)) for (at, a), (later, b) in pairwise(self.panda.track[since:])]


class Motion(Case):
    def test_a_free_move_is_straight_and_sets_off_and_ends_gently(self):
        self.open()
        self.to(0.4, -0.3, 0.3)
        since = len(self.panda.track)
        self.to(0.4, 0.3, 0.3)
        places, speeds = map(np.array, zip(*self.speeds(since), strict=True))
        self.assertLess(np.abs(places[:, [0, 2]] - [0.4, 0.3]).max(), 0.002)
        self.assertTrue(0.15 < speeds.max() <= 0.25)
        self.assertLess(np.abs(np.diff(speeds)).max() * 30, 1.0)

    def test_pitch_and_yaw_mean_what_the_tool_says_and_are_kept(self):
        self.open()
        self.to(0.45, 0, 0.3, -90, yaw_deg=90)
        self.rig.call("move_gripper_by", dy_m=0.2)
        position, approach, jaws = self.panda.tip()
        np.testing.assert_allclose(
            [*position, *approach, *np.abs(jaws)], [0.45, 0.2, 0.3, 0, 0, -1, 1, 0, 0], atol=0.01
        )
        self.to(0.5, 0.3, 0.4, -30, yaw_deg=45)
        np.testing.assert_allclose(self.panda.tip()[1], [0.612, 0.612, -0.5], atol=0.01)
        self.assertIn("x 0.500 m, y 0.300 m, z 0.400 m, pitch -30°, yaw 45°", self.rig.look())

    def test_each_place_that_is_offered_as_the_nearest_can_be_reached(self):
        self.open(MUG)
        for place, most_m in [
            ((1.5, 0, 0.2), 0.8),
            ((0.5, 0, -0.1), 0.125),
            ((0.5, -0.3, 0.19), 0.05),
            ((9e9, 0, 0), 9e9),
        ]:
            words = self.refusal(
                "move_gripper_to", **dict(zip(("x_m", "y_m", "z_m"), place, strict=True)), pitch_deg=-90
            )
            nearest = [float(each) for each in re.search(r"is x (\S+), y (\S+), z (\S+)\.$", words).groups()]
            self.assertLess(math.dist(place, nearest), most_m)
            self.to(*nearest)
        self.assertEqual(self.panda.touched, [])

    def test_an_arm_that_meets_something_unknown_fails_and_says_so(self):
        self.open()
        self.panda.box([0.3, -0.2, 0], [0.7, 0.2, 0.3])
        with self.assertRaisesRegex(BlockedError, "in (its|the) way"):
            self.to(0.45, 0, 0.1)

    def test_sag_is_made_up_for(self):
        self.open()
        drive = self.panda.drive
        self.panda.drive = lambda q: drive(np.add(q, [0, 0.02, 0, -0.02, 0, 0, 0]))
        self.to(0.55, 0, 0.3)
        self.to(0.6, 0.1, 0.015)
        self.assertEqual(self.panda.touched, [])

    def test_nothing_is_sent_outside_a_motion_or_after_its_stop(self):
        self.open()
        with self.assertRaisesRegex(RuntimeError, "only inside a @robot.motion"):
            self.arm.send({NAMES[0]: 1})
        self.rig.robot._body.begin({}, 1, lambda: True)
        self.arm.send({NAMES[0]: 1})
        self.assertEqual(self.panda.sent, [])

    def test_a_command_that_is_no_number_is_refused(self):
        self.open()
        for motion in (lambda: self.arm.move_to(math.nan, 0, 0), lambda: self.arm.move_joints({NAMES[0]: math.nan})):
            self.assertRaises(RefusedError, self.rig.run, motion)
        self.assertRaises(RefusedError, self.rig.run, lambda: self.arm.grip(80))
        self.assertEqual(self.panda.sent, [])


class Bounds(Case):
    def test_a_joint_move_goes_round_a_box_and_is_slow_near_it(self):
        self.open(MUG)
        self.to(0.58, 0, 0.1)
        self.assertEqual(self.rig.call("move_joints", panda_joint1=-70).status, "success")
        self.assertEqual(self.panda.touched, [])
        low, high = np.array(MUG["keep_out"]["mug"]["box"])
        self.to(0.5, -0.3, 0.23)
        near = [speed for place, speed in self.speeds() if math.dist(place, np.clip(place, low, high)) < 0.1]
        self.assertTrue(0.03 < max(near) <= 0.25 / 4)

    def test_a_box_binds_the_elbow_though_the_tip_is_clear_of_it(self):
        self.open({"keep_out": {"lamp": {"box": [[0.1, 0.2, 0.5], [0.4, 0.5, 0.9]]}}})
        words = self.refusal("move_joints", panda_joint1=55, panda_joint2=50, panda_joint4=-90)
        self.assertRegex(words, r'panda_link[3-6] would be \d+ mm inside the keep-out box "lamp"')

    def test_where_there_is_no_way_the_refusal_names_the_box(self):
        walls = {"wall": {"box": [[0.2, 0.24, 0], [2, 0.26, 2]]}, "back": {"box": [[-2, 0.24, 0], [-0.2, 0.26, 2]]}}
        self.open({"keep_out": walls | {"top": {"box": [[-0.2, 0.24, 0.2], [0.2, 0.26, 2]]}}})
        self.assertRegex(self.refusal("move_gripper_to", x_m=0.3, y_m=0.5, z_m=0.2), 'box "(wall|top|back)"')

    def test_a_controller_that_lags_far_behind_cuts_no_corner(self):
        self.open(MUG)
        self.panda.gain = 0.008
        for y_m in (-0.05, -0.55, -0.05):
            self.to(0.5, y_m, 0.05)
        self.assertEqual(self.panda.touched, [])

    def test_a_caller_that_never_waits_gains_no_speed(self):
        self.open({"max_speed_m_per_sec": 0.05})

        def hurry():
            for _ in range(60):
                self.arm.send({NAMES[0]: 2})
            yield

        self.rig.run(hurry)
        self.assertTrue(0.02 < max(speed for _, speed in self.speeds()) <= 0.05)

    def test_from_outside_it_may_only_move_back_in(self):
        self.open({"keep_out": {"shelf": {"box": [[0.2, -0.3, 0.3], [0.7, 0.3, 0.46]]}}}, solid=False)
        self.assertRegex(self.rig.look(), r'mm inside the keep-out box "shelf", so the arm may only move back')
        self.assertIn("shelf", self.refusal("move_gripper_by", dz_m=-0.005))
        self.assertIn("shelf", self.refusal("move_gripper_by", dy_m=0.05))
        with self.assertRaisesRegex(RefusedError, "shelf"):
            self.rig.run(lambda: iter([self.arm.send({NAMES[0]: 0.3}) for _ in range(10)]))
        for _ in range(2):
            self.assertEqual(self.rig.call("move_gripper_by", dz_m=0.02).status, "success")

    def test_the_goal_does_not_run_ahead_of_a_jammed_arm(self):
        self.open()
        self.panda.drive = lambda _: None
        self.assertRaisesRegex(BlockedError, "mm behind its goal", self.rig.call, "move_gripper_by", dz_m=-0.3)
        self.assertLess(math.dist(self.arm.model.pose(np.array(self.panda.sent[-1]))[0], self.panda.tip()[0]), 0.06)

    def test_a_step_of_the_drill_is_refused_once_the_arm_is_elsewhere(self):
        self.open()
        self.rig.call("drill_workspace", step="commands")
        self.to(0.4, 0.3, 0.3)
        self.assertIn("has not begun here", self.refusal("drill_workspace", step="watch"))

    def test_the_fingers_do_not_open_into_a_box(self):
        self.open({"keep_out": {"glass": {"box": [[0.4, 0.045, 0], [0.5, 0.1, 0.045]]}}})
        self.rig.call("set_gripper", percent_open=0)
        self.to(0.45, 0, 0.02, yaw_deg=0)
        self.assertRegex(self.refusal("set_gripper", percent_open=100), 'finger would be .* "glass"')

    def test_distances_agree_with_pybullet(self):
        self.open(MUG)
        clearance = Clearance(self.arm.model, Workspace(**MUG), Margins(), Hand(1.0))
        random, near = np.random.default_rng(0), 0
        for _ in range(400):
            q, _ = self.panda.draw(random)
            for theirs, ours in zip(
                self.panda.room_at(q) or (), clearance.sample(q).distances.min(0)[::-1], strict=False
            ):
                if 0 < theirs < 0.035:
                    near += 1
                    self.assertAlmostEqual(ours, theirs, delta=0.0025)
        self.assertGreater(near, 30)


class Holding(Case):
    def grasp(self, workspace=None, **more):
        self.open(workspace)
        self.to(0.45, 0, 0.13, yaw_deg=0)
        self.panda.add_thing(size=(0.03, 0.03, 0.15))
        evidence = self.rig.call("set_gripper", percent_open=0, **more).evidence
        self.panda.is_carrying = True
        return evidence

    def test_a_closed_gripper_says_whether_it_holds_something(self):
        self.assertRegex(self.grasp(), r"holds something 3\d mm wide")
        self.to(0.45, 0, 0.25)
        self.panda.p.removeBody(self.panda.thing)
        self.panda.is_carrying = False
        self.panda.run(0.5)
        self.assertIn("holds nothing", self.rig.look())
        self.assertIn("holds nothing", self.rig.call("set_gripper", percent_open=0).evidence)

    def test_jaws_that_do_not_move_hold_nothing_and_fail(self):
        self.open()
        self.panda.grip = lambda _: None
        self.restart()
        self.assertRaises(BlockedError, self.rig.call, "set_gripper", percent_open=0)
        self.assertNotIn("holds something", self.rig.look())

    def test_a_long_thing_may_swing_down_in_a_tilted_gripper(self):
        self.grasp()
        self.to(0.6, 0, 0.14, -10, yaw_deg=0)
        self.assertRegex(self.refusal("move_gripper_to", x_m=0.6, y_m=0, z_m=0.12), "held thing .* floor")

    def test_a_long_thing_that_has_pushed_the_jaws_apart_may_point_any_way(self):
        self.grasp({"keep_out": {"wall": {"box": [[0.2, -0.4, 0], [0.8, -0.35, 0.1]]}}})
        self.to(0.45, -0.27, 0.15)
        self.to(0.45, 0, 0.2)
        measure = self.arm.drive.measure_gap
        self.arm.drive.measure_gap = lambda: measure() + 0.008
        self.to(0.45, 0, 0.25)
        self.assertRegex(self.refusal("move_gripper_to", x_m=0.45, y_m=-0.27, z_m=0.15), 'held thing .* "wall"')

    def test_what_is_held_clears_a_box_and_can_be_set_down_also_after_a_restart(self):
        wall = {"keep_out": {"wall": {"box": [[0.2, -0.22, 0], [0.8, -0.18, 0.1]]}}}
        self.grasp(wall)
        self.restart(wall)
        self.assertRegex(self.refusal("move_gripper_to", x_m=0.45, y_m=-0.2, z_m=0.2), 'held thing .* "wall"')
        self.assertRegex(self.refusal("move_gripper_by", dz_m=-0.02), "held thing would be 20 mm below the floor")
        self.to(0.45, -0.4, 0.131)
        self.assertEqual(self.panda.touched, [])
        self.assertIn("holds nothing", self.rig.call("set_gripper", percent_open=100).evidence)

    def test_a_size_that_is_given_is_used(self):
        """The jaws may be at its very end, or at its foot."""
        boxes = {"post": [[0.68, 0, 0], [0.7, 0.4, 0.05]], "shelf": [[0.6, -0.2, 0.31], [0.7, 0.2, 0.4]]}
        self.grasp({"keep_out": {name: {"box": box} for name, box in boxes.items()}}, object_size_m=[0.2, 0.03, 0.15])
        self.assertRegex(self.refusal("move_gripper_by", dx_m=0.05), 'held thing .* "post"')
        self.assertRegex(self.refusal("move_gripper_by", dz_m=0.05), 'held thing .* "shelf"')

    def test_jaws_that_open_by_a_hair_hold_nothing(self):
        self.grasp()
        self.assertIn("holds nothing", self.rig.call("set_gripper", percent_open=42).evidence)


class SavedPoses(Case):
    def test_one_lasts_and_is_replaced_only_when_asked(self):
        self.open()
        self.assertEqual(self.rig.call("save_pose", name="home"), {"saved": "home"})
        self.to(0.5, 0.2, 0.2)
        self.assertIn("replace=true", self.rig.call("save_pose", name="home")["reason"])
        self.restart()
        self.assertIn("Named poses: home.", self.rig.look())
        self.assertIn("There are: home", self.refusal("move_to_pose", name="Home"))
        self.rig.call("move_to_pose", name="home")
        np.testing.assert_allclose([*self.panda.joints().values()], HOME, atol=0.01)

    def test_the_first_version_of_the_file_opens_as_an_editor_saves_it(self):
        self.open()
        stored = {"version": 1, "poses": {"turned": {"panda_joint1": 0.3}}}
        (self.kept / "poses.json").write_text(json.dumps(stored, indent=2), "utf-8-sig", newline="\r\n")
        self.assertEqual(self.rig.call("move_to_pose", name="turned").status, "success")

    def test_a_damaged_file_is_named_and_not_overwritten(self):
        self.open()
        for text in (
            '{"version": 1, "poses": {"a": ',
            '{"version": 2, "poses": {}}',
            '{"version": 1, "poses": {"a": 3}}',
        ):
            (self.kept / "poses.json").write_text(text)
            self.assertIn("poses.json", self.rig.call("save_pose", name="b")["reason"])
            self.assertIn("poses.json", self.refusal("move_to_pose", name="a"))
            self.assertIn("poses.json", self.rig.look())
            self.assertEqual((self.kept / "poses.json").read_text(), text)


class Descriptions(Case):
    def test_other_arms_are_placed_as_pybullet_places_them(self):
        for file, tip in (("kuka_iiwa/model.urdf", "lbr_iiwa_link_7"), ("xarm/xarm6_with_gripper.urdf", "link6")):
            model, client = Model(read_urdf(DATA / file), tip), BulletClient(p.DIRECT)
            body = client.loadURDF(str(DATA / file), useFixedBase=True)
            joints = {client.getJointInfo(body, at)[1].decode(): at for at in range(client.getNumJoints(body))}
            q = np.random.default_rng(0).uniform(model.lower, model.upper)
            for name, angle in zip(model.names, q, strict=True):
                client.resetJointState(body, joints[name], angle)
            position, quaternion = client.getLinkState(body, joints[model.names[-1]])[4:6]
            np.testing.assert_allclose(model.pose(q)[0], position, atol=1e-5)
            np.testing.assert_allclose(model.pose(q)[1][:, 0], p.getMatrixFromQuaternion(quaternion)[2::3], atol=1e-5)

    def test_fingers_that_mimic_are_open_at_the_wide_end(self):
        model = Model(read_urdf(DATA / "xarm/xarm6_with_gripper.urdf"), "link6")
        gaps = []
        for opening in (0, 1):
            model.place(np.zeros(6), opening)
            gaps.append(math.dist(*(model.data.body(f"{side}_finger").xpos for side in ("left", "right"))))
        self.assertGreater(gaps[1], gaps[0] + 0.05)

    def test_mistakes_are_named(self):
        folder, text = self.folder(), URDF.read_text()
        (folder / "moved.urdf").write_text(text)
        (folder / "bare.urdf").write_text(re.sub(r"<(visual|collision)>.*?</\1>", "", text, flags=re.S))
        whole = text.replace("package://", f"{URDF.parent}/")
        (folder / "gap.urdf").write_text(re.sub(r'(<link name="panda_link4">).*?(</link>)', r"\1\2", whole, flags=re.S))
        (folder / "orphan.urdf").write_text(whole.replace('parent link="panda_link2"', 'parent link="link2"'))
        (folder / "cut.urdf").write_text(text[:2000])
        (folder / "macro.urdf").write_text(text.replace('xyz="0 0 0.333"', 'xyz="0 0 ${height}"'))
        given = {"urdf": URDF, "tip": "panda_grasptarget", "joints": dict, "send": print, "folder": folder}
        for wrong, words in [
            ({"urdf": folder / "moved.urdf"}, "mesh package://meshes/collision/link0.obj is not in or above"),
            ({"urdf": folder / "bare.urdf"}, "no shape"),
            ({"urdf": folder / "gap.urdf"}, "link panda_link4 no shape"),
            ({"urdf": folder / "orphan.urdf"}, "joint panda_joint3 names a link that does not exist"),
            ({"joints": {"a": 1}}, "joints must be the function itself"),
            ({"urdf": folder / "cut.urdf"}, "cut.urdf is not usable"),
            ({"urdf": folder / "none.urdf"}, "No such file"),
            ({"urdf": folder / "macro.urdf"}, "xacro"),
            ({"tip": "hand"}, "It has: .*panda_hand"),
            ({"tip": "panda_link4"}, "panda_joint5 is beyond the tip"),
            ({"send": None}, "either urdf, tip, joints and send"),
            ({"grip": print}, "all of grip, gap and max_gap_m"),
            ({"grip": print, "gap": float, "max_gap_m": 80}, "in metres"),
        ]:
            with self.subTest(words), self.assertRaisesRegex((TypeError, ValueError), words):
                Robot("arm").arm(**given | wrong)

    def test_readings_in_another_unit_or_by_other_names_move_nothing(self):
        self.open()
        joints = self.panda.joints
        for reading, words in [
            (lambda: {name: math.degrees(angle) for name, angle in joints().items()}, "must give radians"),
            (lambda: dict.fromkeys(NAMES, math.nan), "nan"),
            (lambda: {"j1": 0}, "panda_joint1.*but gave j1"),
        ]:
            self.panda.joints = reading
            self.restart()
            self.assertRegex(self.refusal("move_gripper_by", dz_m=0.01), words)


if __name__ == "__main__":
    unittest.main()
