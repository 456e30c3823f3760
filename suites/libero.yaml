# yaml-language-server: $schema=../assets/schemas/suite.schema.json
# LIBERO with the scripted policy, after `thea libero-setup`: thea eval suites/libero.yaml
# The mock model needs no key, but its two decisions suit this task only. For more tasks, name a real provider.
version: 1
llm: { provider: mock, replay_path: libero-replay.jsonl }
simulation: { benchmark: libero, policy: scripted }
initial_states: { first: 0, count: 3 }

tasks:
  - { name: alphabet-soup, suite: libero_object, task_id: 0 }

variants:
  - { name: policy-alone, policy_alone: true }
  - { name: thea }
