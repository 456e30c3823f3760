# What proves a change to each file. A gate must never move the real robot.
gates:
  preflight: thea --check
routes:
  '**/*.ts': [preflight]
  'config.yaml': [preflight]
  'replay.jsonl': [preflight]
  'atlas.yaml': []
  '*.md': []
  '.env': []
  '.gitignore': []
