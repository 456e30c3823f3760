# yaml-language-server: $schema=../../schemas/config.schema.json
# The real arm. It has a file and an id of its own, so it shares no latch, limit or calibration with the simulator.
# The model is LLM_PROVIDER in .env. The script is not named here, since it points at the simulator's picture.
evaluation:
  task: true

robot:
  id: so101
  lerobot:
    type: so101_follower
    port: /dev/ttyACM0 # as in LeRobot's --robot.port
    id: my_follower # as in LeRobot's --robot.id
    python: python3 # the one that has LeRobot and thea_robot
    cameras:
      front: { type: opencv, index_or_path: 0, width: 640, height: 480, fps: 30 }
    extend: my_tools.py

safety:
  # In metres from the arm's base: x ahead, y to its left, z up. Put a box round whatever the arm must not touch.
  workspace:
    max_speed_m_per_sec: 0.15
    # keep_out:
    #   laptop: { box: [[0.1, 0.25, 0], [0.4, 0.5, 0.3]] }

controls:
  # You confirm each motion. Remove this once you trust the set-up.
  approval:
    tools: motion
