# A Python robot with no TypeScript. From this folder:
#   pip install -r requirements.txt
#   thea --mode robot --instruction "Pick up the red cup"
#   thea drill move_base direction=left distance_m=1.9

# Both models replay a file, so that this runs with no key. For real ones, give each a provider and a model.
llm:
  provider: mock
  replay_path: decisions.jsonl

evaluation:
  llm:
    provider: mock
    replay_path: verdicts.jsonl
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
    clearance: clearance
    detections: detections
    heartbeat: heartbeat
    positions: positions
    halt: halt
