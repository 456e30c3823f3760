"""Finds where a camera is, with the arm itself as the target."""
