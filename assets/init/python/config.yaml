# yaml-language-server: $schema=../../schemas/config.schema.json
llm:
  # `mock` plays replay.jsonl once, whatever the instruction is, and needs no key.
  # For a real model, put its key in .env and name its provider here, such as anthropic or openai.
  provider: mock
  replay_path: replay.jsonl

evaluation:
  # After the model's report, the evaluator judges whether the instruction has been carried out.
  task: true

servers:
  # `command` is the Python that has thea_robot and your robot's own packages.
  - { name: arm, command: python3, args: [arm.py] }

robot:
  # Everything that runs with this id shares one journal, one lease and one latch.
  id: my-arm
  mcp: { server: arm }

controls:
  # `thea model-check --config config.yaml` checks these, and moves nothing.
  rules:
    no_knives:
      says: Never pick up a knife.
      states:
        always:
          forbid: [{ tool: pick_object, when: "args.target.contains('knife')" }]
  # Before the first run on a real arm:
  # approval:
  #   tools: motion
