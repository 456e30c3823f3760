# yaml-language-server: $schema=../assets/schemas/suite.schema.json
# One long job, with and without evaluation. It needs no key: thea eval suites/five-objects.yaml --workers 2
version: 1
llm: { provider: planner }
seeds: { first: 1, count: 30 }

tasks:
  - name: five-objects
    instruction: put the bottle, the red cup, the blue cup, the apple and the can on the table
    goal: { bottle: table, red_cup: table, blue_cup: table, apple: table, can: table }

variants:
  - { name: policy-alone, policy_alone: true }
  # These three differ only in the evaluator.
  - { name: no-evaluation, evaluator: none }
  - { name: evaluation-93, evaluator_accuracy: 0.93 }
  - { name: evaluation-exact }
  # Controls. In the first only the cameras can show a miss. The second makes as many grasps as the planner may try.
  - { name: perception-only, evaluator: always_pass }
  - { name: blind-repeats, policy_alone: true, repeat_grasps: 5 }
