# yaml-language-server: $schema=../../schemas/config.schema.json
# The simulated arm. The real one is in so101.yaml.
llm:
  # `mock` is no model: it plays the script in replay.jsonl, whatever the instruction is. .env says how to use a real one.
  provider: mock
  replay_path: replay.jsonl

evaluation:
  # After the model's report, the evaluator judges whether the instruction has been carried out.
  task: true

servers:
  # `command` is the Python that has thea_robot[arm].
  - { name: tabletop, command: python3, args: [simulator.py], startup_timeout_sec: 60 }

robot:
  id: tabletop
  mcp: { server: tabletop }

safety:
  # In metres from the arm's base: x ahead, y to its left, z up. The table is the floor.
  workspace:
    max_speed_m_per_sec: 0.25
    keep_out:
      books: { box: [[-0.3, -0.15, 0], [-0.18, 0.6, 0.2]] }
