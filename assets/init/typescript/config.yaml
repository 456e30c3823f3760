# yaml-language-server: $schema=../../schemas/config.schema.json
llm:
  # `mock` plays replay.jsonl once, whatever the instruction is, and needs no key.
  # For a real model, put its key in .env and name its provider here, such as anthropic or openai.
  provider: mock
  replay_path: replay.jsonl

evaluation:
  # After the model's report, the evaluator judges whether the instruction has been carried out.
  task: true

robot:
  # Everything that runs with this id shares one journal, one lease and one latch.
  id: my-arm
  heartbeat_sec: 0.1
  # If a second process can reach your controller, have one halt the arm when Thea dies or freezes:
  # keeper: true

safety:
  halt_timeout_sec: 5
  tool_timeout_sec: 60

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
