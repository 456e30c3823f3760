servers:
  - { name: panda, command: python3, args: [adapter.py] }
robot:
  mcp: { server: panda }
