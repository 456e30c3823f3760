"""From pictures to objects. Nothing here moves the arm."""
