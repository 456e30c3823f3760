# yaml-language-server: $schema=../../assets/schemas/suite.schema.json
# Two policies on PyBullet, scored by the simulator: thea eval simulated.yaml --workers 2
version: 1
simulated: true
servers:
  - { name: panda, command: python3, args: [study.py] }
robot:
  mcp: { server: panda }
llm: { provider: mock, replay_path: pick.jsonl }
seeds: { first: 1, count: 10 }
tasks:
  - { name: cube, instruction: pick up the cube }
variants:
  - { name: usual-place, policy: usual-place }
  - { name: look-first, policy: look-first }
