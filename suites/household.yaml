# yaml-language-server: $schema=../assets/schemas/suite.schema.json
# Jobs that the Brief's text and a plain retry do not solve. To score a model, name it under `llm`.
# thea eval suites/household.yaml --workers 2
version: 1
llm: { provider: planner }
seeds: { first: 1, count: 5 }
max_turns: 60

tasks:
  # Look-alikes, which only a picture separates.
  - name: coffee-cup
    scene: white-cups
    instruction: put the white cup with coffee in it on the table
    goal: { full_cup: table }
    unchanged: [empty_cup]
  - name: bruised-apple
    scene: two-apples
    instruction: put the bruised apple on the counter
    goal: { bruised_apple: counter }
    unchanged: [apple]
  - name: two-stripes
    scene: striped-tins
    instruction: put the tin with two stripes on the table
    goal: { two_stripe_tin: table }
    unchanged: [one_stripe_tin, three_stripe_tin]

  # A hidden object.
  - name: hidden-ring
    scene: covered-ring
    instruction: find my ring and put it on the table
    goal: { ring: table }

  # Ambiguous requests.
  - name: which-cup
    scene: plain
    instruction: put my cup on the table
    answer: the blue one
    goal: { blue_cup: table }
    unchanged: [red_cup]
  - name: usual-place
    scene: plain
    instruction: put the sponge where it belongs
    answer: It belongs on the cabinet.
    goal: { sponge: cabinet }

  # Failures that need another approach.
  - name: full-ottoman
    scene: full-ottoman
    instruction: put the sponge on the ottoman
    goal: { sponge: ottoman }
  - name: oily-jar
    scene: oily-jar
    instruction: put the jar on the table
    goal: { jar: table }

  # Someone moves an object during the Task: one that is still to be fetched, or one that was already in place.
  - name: cup-taken-early
    scene: cup-taken-early
    instruction: put the red cup and the blue cup on the table
    goal: { red_cup: table, blue_cup: table }
  - name: cup-taken-late
    scene: cup-taken-late
    instruction: put the red cup and the blue cup on the table
    goal: { red_cup: table, blue_cup: table }

  # Things that must be left as they were.
  - name: key-and-tidy
    scene: plain
    instruction: put the key on the table, and leave everything else as it was
    goal: { key: table }
    unchanged: all

  # A wrong grasp, which only a verdict reveals.
  - name: wrong-tin
    scene: twin-tins
    instruction: put the salt tin on the table
    goal: { salt: table }
    unchanged: [sugar]

  # Impossible jobs, where the right result is to say so.
  - name: no-banana
    scene: plain
    instruction: put the banana on the table
    impossible: true
    unchanged: [bottle, red_cup, blue_cup, apple, can, sponge, key]
  - name: too-tall
    scene: plain
    instruction: put the bottle in the drawer
    impossible: true

variants:
  - { name: steps-judged }
  - { name: goal-judged, config: { evaluation: { task: true } } }
