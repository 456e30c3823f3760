"""How a pick, a place or a push has ended."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Outcome:
    # None where the arm's own sensors cannot tell.
    is_done: bool | None
    words: str

    def __bool__(self) -> bool:
        return self.is_done is True
