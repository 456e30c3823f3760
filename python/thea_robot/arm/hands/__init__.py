"""Picks, places and pushes what the eyes have found, and judges the result."""
