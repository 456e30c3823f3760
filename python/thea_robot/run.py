"""One run of a motion: its steps, their pace, and the flag that ends them."""

import itertools
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future

MAX_UNSENT_PROGRESS = 20
POLL_SEC = 0.02


class Run:
    def __init__(self, name: str, begin: Callable[[], object], hz: float | None, after: Future[object] | None) -> None:
        self.id = uuid.uuid4().hex[:12]
        self.name = name
        self.progress: deque[str] = deque(maxlen=MAX_UNSENT_PROGRESS)
        self.told = itertools.count(1)
        self.stopped_because: str | None = None
        self.ended = threading.Event()
        self._begin = begin
        self._period_sec = 1 / hz if hz else 0.0
        self._after = after
        self._stop = threading.Event()

    def stop(self, why: str) -> None:
        self.stopped_because = self.stopped_because or why
        self._stop.set()

    def carry_out(self) -> object:
        """Returns what the motion returned. By then its `finally` blocks have run, also after a stop."""
        while self._after and not self._after.done() and not self._stop.wait(POLL_SEC):
            pass
        if self._stop.is_set():
            return None
        steps = self._begin()
        if not isinstance(steps, Iterator):
            return steps
        try:
            return self._step_through(steps)
        finally:
            if isinstance(steps, Generator):
                steps.close()

    def _step_through(self, steps: Iterator[object]) -> object:
        due = time.monotonic()
        said = None
        while not self._stop.wait(max(0.0, due - time.monotonic())):
            try:
                word = next(steps)
            except StopIteration as end:
                return end.value
            if isinstance(word, str) and word != said:
                self.progress.append(said := word)
            # Lost time is not made up, since a burst of steps would be a burst of speed.
            due = max(due + self._period_sec, time.monotonic())
        return None
