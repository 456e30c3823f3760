"""What came with the call that this thread is answering."""

from collections.abc import Mapping
from contextvars import ContextVar

FRAMES: ContextVar[Mapping[str, str] | None] = ContextVar("frames", default=None)


def frames_seen() -> Mapping[str, str]:
    """By camera: the id of the picture that the call's author saw."""
    return FRAMES.get() or {}
