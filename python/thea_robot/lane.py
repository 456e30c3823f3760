"""A thread that runs jobs in turn."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

MAX_WAITING = 16


class Lane:
    """Always the same thread, as a renderer needs. Unlike an executor's, it cannot keep the process from ending."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._jobs: queue.Queue[tuple[Future[Any], Callable[[], Any]]] = queue.Queue(MAX_WAITING)
        threading.Thread(target=self._work, name=f"thea-{name}", daemon=True).start()

    def submit(self, job: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        try:
            self._jobs.put_nowait((future, job))
        except queue.Full:
            future.set_exception(TimeoutError(f"an earlier call for {self._name} has not returned"))
        return future

    def _work(self) -> None:
        while True:
            future, job = self._jobs.get()
            if not future.set_running_or_notify_cancel():
                continue
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)
            except BaseException as error:
                # A library's sys.exit() would end this thread, or the event loop that awaits it.
                future.set_exception(RuntimeError(repr(error)))
