# What proves a change to each file. A gate must never move the real robot.
gates:
  preflight: thea --check --config config.yaml
routes:
  '*.py': [preflight]
  'config.yaml': [preflight]
  'so101.yaml': []
  'replay.jsonl': [preflight]
  'atlas.yaml': []
  '*.md': []
  '.env': []
  '.gitignore': []
