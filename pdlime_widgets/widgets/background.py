"""Slow extras, worked out on one thread that gives way to the user and ends when idle."""

import atexit
import threading
import time
import weakref
from collections.abc import Callable

_QUIET_SECONDS = 0.4
_ALL: "weakref.WeakSet[Background]" = weakref.WeakSet()


class Cancelled(BaseException):
    """A newer job has replaced this one. Not an Exception, so that no handler swallows it."""


class Job:
    def __init__(self, background: "Background", work: Callable[["Job"], object]) -> None:
        self._background = background
        self.work = work
        self.cancelled = False

    def pause(self, *progress: object) -> None:
        """Call between steps: waits while the user is active, and stops a stale job."""
        while not self.cancelled and self._background.user_is_active():
            time.sleep(0.05)
        if self.cancelled:
            raise Cancelled

    def publish(self, apply: Callable[[], object]) -> None:
        """Show an answer, under the widget's lock, unless it is stale by now."""
        with self._background.lock:
            if self.cancelled:
                raise Cancelled
            apply()


class Background:
    def __init__(self, lock: threading.RLock, on_error: Callable[[Exception], object]) -> None:
        self.lock = lock
        self._on_error = on_error
        self._jobs: dict[str, Job] = {}
        self._thread: threading.Thread | None = None
        self._active_until = 0.0
        self._stopped = False
        _ALL.add(self)

    def start(self, key: str, work: Callable[[Job], object]) -> None:
        """Queue work, replacing any under the same key."""
        with self.lock:
            if self._stopped:
                return
            if old := self._jobs.pop(key, None):
                old.cancelled = True
            self._jobs[key] = Job(self, work)
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="pdlime", daemon=True)
                self._thread.start()

    def give_way(self) -> None:
        self._active_until = time.monotonic() + _QUIET_SECONDS

    def user_is_active(self) -> bool:
        return time.monotonic() < self._active_until

    def wait(self, seconds: float | None = None) -> None:
        """Return once nothing is queued. The caller must not hold the lock."""
        thread = self._thread
        if thread is not None and thread is not threading.current_thread():
            thread.join(seconds)

    def stop(self) -> None:
        with self.lock:
            self._stopped = True
            for job in self._jobs.values():
                job.cancelled = True
            self._jobs.clear()
        self.wait(10)

    def _run(self) -> None:
        while True:
            with self.lock:
                if not self._jobs:
                    self._thread = None
                    return
                key, job = next(iter(self._jobs.items()))
            try:
                job.pause()
                job.work(job)
            except Cancelled:
                pass
            except Exception as error:
                with self.lock:
                    if not job.cancelled:
                        self._on_error(error)
            with self.lock:
                if self._jobs.get(key) is job:
                    del self._jobs[key]


@atexit.register
def _stop_all() -> None:
    """A thread still inside a model's native code can crash an exiting interpreter."""
    for background in list(_ALL):
        background.stop()
