# yaml-language-server: $schema=../../assets/schemas/suite.schema.json
# The same as a real robot's study, scored by you: thea eval real.yaml
version: 1
servers:
  - { name: panda, command: python3, args: [study.py, --no-score] }
robot:
  id: panda-study
  mcp: { server: panda }
llm: { provider: mock, replay_path: pick.jsonl }
seeds: { first: 1, count: 2 }
tasks:
  - { name: cube, instruction: pick up the cube }
variants:
  - { name: usual-place, policy: usual-place }
  - { name: look-first, policy: look-first }
