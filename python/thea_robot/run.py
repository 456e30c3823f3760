"""One run of a motion: its steps, their pace, and the flag that ends them."""

import ctypes
import itertools
import math
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future

MAX_UNSENT_PROGRESS = 20
POLL_SEC = 0.02


class NothingMovedError(Exception):
    """Raise it in a motion that finds that it cannot, before it has moved anything and before its first `yield`.

    The call fails with these words. It is not judged, and the robot is not halted.
    """


class Interrupted(BaseException):
    """Raised inside a motion that has not come to a `yield` in time, as Ctrl-C would be."""


def _raise_in(thread: int, error: type[BaseException] | None) -> None:
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(error) if error else None)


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
        self._lock = threading.Lock()
        self._thread: int | None = None
        self._patience_ends = math.inf

    def stop(self, why: str, patience_sec: float) -> None:
        self._patience_ends = min(self._patience_ends, time.monotonic() + patience_sec)
        self.stopped_because = self.stopped_because or why
        self._stop.set()

    def is_stopped(self) -> bool:
        return self._stop.is_set()

    def insist(self) -> None:
        """Interrupts a motion that goes on after a stop, once. A call into C still has to return first."""
        with self._lock:
            if self._thread is not None and time.monotonic() >= self._patience_ends:
                _raise_in(self._thread, Interrupted)
                self._thread = None

    def carry_out(self) -> object:
        """Returns what the motion returned. By then its `finally` blocks have run, also after a stop."""
        try:
            try:
                self._thread = threading.get_ident()
                return self._move()
            finally:
                with self._lock:
                    self._thread = None
                    _raise_in(threading.get_ident(), None)
        except Interrupted:
            return None

    def _move(self) -> object:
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
        stepped = False
        while not self._stop.wait(max(0.0, due - time.monotonic())):
            try:
                word = next(steps)
            except StopIteration as end:
                return end.value
            except NothingMovedError as refusal:
                # A later step cannot speak for the earlier ones.
                if stepped:
                    raise RuntimeError(f"{self.name} gave up after it had begun: {refusal}") from refusal
                raise
            stepped = True
            if isinstance(word, str) and word != said:
                self.progress.append(said := word)
            # Lost time is not made up, since a burst of steps would be a burst of speed.
            due = max(due + self._period_sec, time.monotonic())
        return None
