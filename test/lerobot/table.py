"""An SO-101 on a table, behind a serial port and a camera. It prints its own record, a JSON object a line.

Its arguments: a folder for the port and the calibration, and `raised`, `resting` or `seam`. Each line of input is a
mishap, as JSON: `{"pull": true}`, `{"damage": 0.02}`, `{"flag": [joint, bits]}` or `{"restart": joint}`.
"""

import base64
import io
import json
import math
import os
import select
import sys
import threading
import time
from pathlib import Path

import mujoco
import zmq
from follower import JOINTS, URDF, Follower, add_block, scene_of
from PIL import Image
from servos import GOAL, POSITION, STATUS, TORQUE

RESTING = [0, -99, 95, 70, 0, 0]
STARTS = {"raised": [0, -30, 20, 60, 0, 10], "resting": RESTING, "seam": RESTING}
STEPS = 3

folder, start = Path(sys.argv[1]), sys.argv[2]
physics = threading.Lock()


def note(what, **more):
    os.write(1, (json.dumps({"what": what, "at": time.time() * 1000, **more}) + "\n").encode())


def on_write(number, address, value):
    if address in (GOAL, TORQUE):
        present = follower.servos[number - 1].get(POSITION)
        note("goal" if address == GOAL else "torque", joint=JOINTS[number - 1], value=value, present=present)


def film(socket):
    os.nice(5)
    renderer = mujoco.Renderer(follower.model, 96, 128)
    renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
    while True:
        with physics:
            renderer.update_scene(follower.data, "front")
        jpeg = io.BytesIO()
        Image.fromarray(renderer.render()).save(jpeg, "JPEG", quality=95)
        socket.send_json({"images": {"front": base64.b64encode(jpeg.getvalue()).decode()}})
        time.sleep(0.1)


def suffer(mishap):
    if mishap.get("pull"):
        watched.remove(cable)
        os.close(cable)
        (folder / "port").unlink()
    follower.bus.damage = mishap.get("damage", follower.bus.damage)
    if "flag" in mishap:
        joint, bits = mishap["flag"]
        follower.servos[JOINTS.index(joint)].memory[STATUS] = bits
    if "restart" in mishap:
        servo = follower.servos[JOINTS.index(mishap["restart"])]
        servo.memory[TORQUE] = 0
        servo.set(GOAL, 0)


# Folded as its owners fold it, the model is in itself and 16 mm below its base. A real one's zeros are that far off.
scene = scene_of(0 if start == "raised" else -0.017)
for link in () if start == "raised" else ("lower_arm", "wrist", "gripper", "moving_jaw_so101_v1"):
    for other in ("shoulder", "upper_arm"):
        scene.add_exclude(bodyname1=link, bodyname2=other)
add_block(scene, "block", (0.22, 0), (0.03, 0.03, 0.03))
follower = Follower(scene, STARTS[start], powered=start == "raised", on_write=on_write)
for _ in range(240):
    follower.step()
if start == "seam":
    # It was calibrated from 5 to 2350, and has sunk 21 ticks further.
    shoulder = follower.servos[1]
    shoulder.middle -= shoulder.get(POSITION) + 16
    shoulder.limit(5, 2350)
    follower.step()

cable = follower.plug_in(folder)
camera = zmq.Context().socket(zmq.PUB)
note("ready", camera=camera.bind_to_random_port("tcp://127.0.0.1"), urdf=str(URDF))
threading.Thread(target=film, args=[camera], daemon=True).start()

watched, due = [cable, 0], time.monotonic()
while True:
    ready = select.select(watched, [], [], max(0, due - time.monotonic()))[0]
    if cable in ready:
        os.write(cable, follower.bus.hear(os.read(cable, 4096)))
    if 0 in ready:
        for line in os.read(0, 4096).splitlines() or os._exit(0):
            suffer(json.loads(line))
    if time.monotonic() >= due:
        with physics:
            for _ in range(STEPS):
                follower.step()
        due += STEPS * follower.model.opt.timestep
        data = follower.data
        note(
            "state",
            degrees={joint: math.degrees(data.joint(joint).qpos[0]) for joint in JOINTS},
            powered=sum(servo.memory[TORQUE] for servo in follower.servos),
            flags=[servo.memory[STATUS] for servo in follower.servos],
            damaged=follower.bus.damaged,
            block=data.body("block").xpos.tolist(),
        )
