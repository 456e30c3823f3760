# yaml-language-server: $schema=../../assets/schemas/config.schema.json
# A Python robot with no TypeScript. From this folder:
#   pip install -r requirements.txt
#   thea --mode robot --instruction "Pick up the red cup"
#   thea drill move_base direction=left distance_m=1.9

# The model replays a file, so that this runs with no key. For a real one, give a provider and a model.
llm:
  provider: mock
  replay_path: decisions.jsonl

evaluation:
  task: true
  post_conditions:
    pick_object: The gripper holds {target}.

servers:
  - name: robot
    command: python3
    args: [server.py]
    cwd: .
    call_timeout_sec: 60

robot:
  id: mcp-example
  mcp:
    server: robot
    observe: observe
    evidence: evidence
    evaluate: evaluate
    clearance: clearance
    detections: detections
    heartbeat: heartbeat
    positions: positions
    halt: halt
