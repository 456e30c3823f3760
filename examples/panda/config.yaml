# yaml-language-server: $schema=../../assets/schemas/config.schema.json
servers:
  - { name: panda, command: python3, args: [adapter.py] }
robot:
  mcp: { server: panda }
