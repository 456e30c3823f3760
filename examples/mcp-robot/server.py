"""A robot as an MCP server. config.yaml says which Tools are its senses, its judge and its halt."""

import asyncio
import base64
import threading
import time
import uuid
from collections.abc import Callable
from typing import Literal

from mcp.server.mcpserver import MCPServer

from robot import HEADINGS, Robot

HEARTBEAT_TIMEOUT_SEC = 1.5

Result = dict[str, object]

server = MCPServer("robot")
robot = Robot()
running: dict[asyncio.Future[None], threading.Event] = {}
evidence_of: dict[str, Result] = {}
last_heartbeat = time.monotonic()


async def move(motion: Callable[[threading.Event], None]) -> Result:
    """Runs a blocking motion in a thread, so that `halt` is heard while it lasts."""
    stop = threading.Event()
    thread = asyncio.get_running_loop().run_in_executor(None, motion, stop)
    running[thread] = stop
    thread.add_done_callback(running.pop)
    started = time.monotonic()
    try:
        while not thread.done():
            await asyncio.wait([thread], timeout=0.1)
            if time.monotonic() - max(started, last_heartbeat) > HEARTBEAT_TIMEOUT_SEC:
                stop.set()
        thread.result()
        stopped = stop.is_set()
    finally:
        # Also reached when the call is cancelled, and when Thea has gone.
        stop.set()
    run_id = uuid.uuid4().hex[:8]
    evidence_of.clear()
    evidence_of[run_id] = observe()
    if stopped:
        return {"success": False, "reason": "The motion was stopped.", "run_id": run_id}
    return {"success": True, "run_id": run_id}


@server.tool()
async def move_base(direction: Literal["forward", "backward", "left", "right"], distance_m: float) -> Result:
    """Move the base in a straight line."""
    return await move(lambda stop: robot.drive(direction, distance_m, stop))


@server.tool()
async def pick_object(target: str) -> Result:
    """Pick up one object, by its Scene Graph ref. It must be within 0.8 m."""
    if target not in robot.things:
        return {"success": False, "moved": False, "reason": f"There is no object called {target}."}
    return await move(lambda stop: robot.grasp(target, stop))


@server.tool()
async def halt() -> Result:
    """Ends every motion, and answers only once their threads have returned."""
    while running:
        for stop in running.values():
            stop.set()
        await asyncio.wait(list(running))
    return {"success": True}


@server.tool()
async def heartbeat() -> Result:
    global last_heartbeat
    last_heartbeat = time.monotonic()
    return {"success": True}


@server.tool()
def positions() -> Result:
    return {"x": robot.x, "y": robot.y}


@server.tool()
def observe() -> Result:
    held = robot.things[robot.holding].label if robot.holding else "nothing"
    picture = base64.b64encode(robot.photograph()).decode()
    return {
        "summary": f"The base is at x {robot.x:.2f} m, y {robot.y:.2f} m. The gripper holds: {held}.",
        "visual_outputs": [{"name": "overhead", "mime_type": "image/png", "data": picture}],
    }


@server.tool()
def evidence(run_id: str) -> Result:
    return evidence_of.get(run_id, {"success": False, "reason": f"Run {run_id} is not the latest."})


@server.tool()
def evaluate(arguments: dict[str, object] | None = None, goal: str = "") -> Result | None:
    """Judges a pick by its arguments, or the goal of a Task by its text. With None, a model judges."""
    goals = {f"pick up the {thing.label}": name for name, thing in robot.things.items()}
    wanted = arguments.get("target") if arguments else goals.get(goal.lower().rstrip("."))
    if wanted is None:
        return None
    seen = f"The gripper holds {robot.holding or 'nothing'}."
    if robot.holding == wanted:
        return {"status": "success", "evidence": [seen]}
    return {"status": "failure", "evidence": [seen], "failure_reason": seen}


@server.tool()
def clearance() -> Result:
    return {f"{side}_m": robot.free_m(side) for side in HEADINGS}


@server.tool()
def detections() -> Result:
    return {
        "detections": [
            {"id": name, "label": thing.label, "position": [*robot.place_of(name), 0.8]}
            for name, thing in robot.things.items()
        ],
        "robot": {"pose": {"x": robot.x, "y": robot.y, "yaw": 0}, "holding": robot.holding},
    }


if __name__ == "__main__":
    server.run()
