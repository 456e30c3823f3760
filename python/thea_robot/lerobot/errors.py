"""What keeps the arm from starting, or from answering."""


class ArmError(Exception):
    """Its words are all that the user is shown."""
