# yaml-language-server: $schema=../assets/schemas/suite.schema.json
# A quick gate, with no key: thea eval suites/smoke.yaml --fresh
# It exits with 3 if the harness succeeds less often than min_success_rate.
version: 1
llm: { provider: planner }
# With seed 6 the first grasp misses, so the gate needs a verdict and a second attempt.
seeds: [1, 6]

tasks:
  - name: bottle
    instruction: put the bottle on the table
    goal: { bottle: table }
  - name: key
    instruction: put the key on the table
    goal: { key: table }

variants:
  - { name: policy-alone, policy_alone: true }
  - { name: thea, min_success_rate: 1 }
