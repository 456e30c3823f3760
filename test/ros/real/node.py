"""A pretend base as a real rclpy node. PyPI has no Nav2 messages, so it drives on a Fibonacci goal: `order` is in cm.

After a cancel it rolls on until it is sent zero velocity. A 999 cm goal refuses its cancel, and 0 cm is rejected.
Its arguments name further quirks. Each tick, it prints its own record as a line of JSON.
"""

import json
import math
import sys
import time
from typing import Any

import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import MultiThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, JointState, LaserScan
from std_msgs.msg import Empty, Header, String
from std_srvs.srv import Trigger
from test_msgs.action import Fibonacci

TICK_SEC = 0.05
SPEED_M_S = 0.2
WALL_M = 11.0
SLOW_SEC = 12.0
QUIRKS = set(sys.argv[1:])


class Base:
    def __init__(self) -> None:
        self.x = 0.0
        self.speed = 0.0
        self.elbow = 0.0
        # As a controller does that MoveIt has handed a trajectory to.
        self.arm_runs = False
        self.goals = 0
        self.slow_ended = False
        self.heartbeats = 0
        self.node = node = rclpy.create_node("base")
        self.odometry = node.create_publisher(Odometry, "/odom", 10)
        self.joints = node.create_publisher(JointState, "/joint_states", 10)
        self.scan = node.create_publisher(LaserScan, "/scan", qos_profile_sensor_data)
        self.camera = node.create_publisher(Image, "/camera/image_raw", qos_profile_sensor_data)
        if "stamped" in QUIRKS:
            node.create_subscription(TwistStamped, "/cmd_vel", lambda stamped: self.steer(stamped.twist), 10)
        else:
            node.create_subscription(Twist, "/cmd_vel", self.steer, 10)
        node.create_subscription(String, "/execution_event", self.hear_event, 10)
        node.create_subscription(Empty, "/heartbeat", self.beat, 10)
        node.create_service(Trigger, "/report", self.report)
        node.create_timer(TICK_SEC, self.tick)
        group = ReentrantCallbackGroup()
        self.action = ActionServer(
            node,
            Fibonacci,
            "/drive",
            self.drive,
            callback_group=group,
            goal_callback=lambda goal: GoalResponse.ACCEPT if goal.order else GoalResponse.REJECT,
            cancel_callback=lambda goal: CancelResponse.REJECT if goal.request.order == 999 else CancelResponse.ACCEPT,
        )
        self.slow = ActionServer(node, Fibonacci, "/slow", self.dawdle, callback_group=group)
        accepting = {"cancel_callback": lambda _: CancelResponse.ACCEPT}
        self.controller = ActionServer(node, Fibonacci, "/follow", self.follow, callback_group=group, **accepting)

    def steer(self, twist: Any) -> None:
        self.speed = twist.linear.x

    def hear_event(self, event: Any) -> None:
        self.arm_runs = self.arm_runs and event.data != "stop"

    def beat(self, _: object) -> None:
        self.heartbeats += 1

    def report(self, _: object, response: Any) -> Any:
        response.success = True
        response.message = f"speed {self.speed}, goals {self.goals}, heartbeats {self.heartbeats}"
        return response

    def drive(self, goal: Any) -> Any:
        end = self.x + goal.request.order / 100
        self.goals += 1
        while self.x < end and not goal.is_cancel_requested:
            self.speed = SPEED_M_S
            goal.publish_feedback(Fibonacci.Feedback(sequence=[round(self.x * 100)]))
            time.sleep(TICK_SEC)
        self.goals -= 1
        if goal.is_cancel_requested:
            self.speed = SPEED_M_S
            goal.canceled()
        else:
            self.speed = 0.0
            goal.succeed()
        return Fibonacci.Result(sequence=[round(self.x * 100)])

    def dawdle(self, goal: Any) -> Any:
        time.sleep(SLOW_SEC)
        self.slow_ended = True
        goal.succeed()
        return Fibonacci.Result()

    def follow(self, goal: Any) -> Any:
        self.arm_runs = True
        while self.arm_runs and not goal.is_cancel_requested:
            time.sleep(TICK_SEC)
        self.arm_runs = False
        goal.abort()
        return Fibonacci.Result()

    def tick(self) -> None:
        self.x += self.speed * TICK_SEC
        self.elbow += 0.2 * TICK_SEC if self.arm_runs or "creeps" in QUIRKS else 0.0
        record = {key: vars(self)[key] for key in ("x", "speed", "arm_runs", "goals", "slow_ended", "heartbeats")}
        print(json.dumps(record), flush=True)
        header = Header(stamp=self.node.get_clock().now().to_msg(), frame_id="odom")
        odometry = Odometry(header=header)
        odometry.pose.pose.position.x = self.x
        odometry.twist.twist.linear.x = self.speed
        self.odometry.publish(odometry)
        self.joints.publish(JointState(header=header, name=["wheel"], velocity=[self.speed * 10]))
        velocity = [] if "no_velocity" in QUIRKS else [math.nan if "nan_velocity" in QUIRKS else 0.0]
        self.joints.publish(JointState(header=Header(), name=["elbow"], position=[self.elbow], velocity=velocity))
        self.camera.publish(Image(header=header, width=8, height=8, step=24, encoding="bgr8", data=b"\0\0\xff" * 64))
        step = math.radians(2)
        ahead = [math.cos(index * step) for index in range(180)]
        ranges = [(WALL_M - self.x) / cos if cos > 0.5 else math.inf for cos in ahead]
        if "leg" in QUIRKS:
            ranges[0] = ranges[1] = ranges[-1] = -math.inf
        nearest = 0.55 if "leg" in QUIRKS else 0.1
        self.scan.publish(
            LaserScan(header=header, angle_increment=step, range_min=nearest, range_max=30.0, ranges=ranges)
        )


rclpy.init()
executor = MultiThreadedExecutor(6)
base = Base()
executor.add_node(base.node)
executor.spin()
