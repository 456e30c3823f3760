# yaml-language-server: $schema=../../assets/schemas/config.schema.json
llm:
  provider: mock
  replay_path: replay.jsonl

robot:
  id: example-lark-arm
