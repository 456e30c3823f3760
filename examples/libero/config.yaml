# yaml-language-server: $schema=../../assets/schemas/config.schema.json
# LIBERO with no key and no GPU. The mock provider plays two fixed decisions, which suit task 0 only.
# With a real provider the model reads the task and chooses the calls.
llm:
  provider: mock
  replay_path: replay.jsonl

simulation:
  benchmark: libero
  suite: libero_object
  task_id: 0
  initial_state: 0
