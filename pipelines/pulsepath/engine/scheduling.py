"""Writing tables that do not depend on each other side by side, and checking one while the next is written."""

import contextvars
import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

type Check = Callable[[], None]
_WRITERS = 3
_CHECKERS = 2


@dataclass(eq=False)
class Job:
    write: Callable[[], Check]
    after: Collection[Job] = ()
    """Earlier jobs, which must be written first. Their checks may still be running."""
    is_written: bool = False
    checked: Future[None] = field(default_factory=Future)
    chain: int = 0
    """The length of the longest chain of jobs that wait for this one."""

    def lengthen_chains(self) -> None:
        for earlier in self.after:
            if earlier.chain <= self.chain:
                earlier.chain = self.chain + 1
                earlier.lengthen_chains()


class Schedule:
    """One writer takes the ready job with the longest chain behind it, and the others the earliest.

    No job starts that comes after one that has failed.
    """

    def __init__(self, *, side_by_side: bool) -> None:
        self._side_by_side = side_by_side
        self._context = contextvars.copy_context()
        self._writers, self._checkers = ThreadPoolExecutor(_WRITERS), ThreadPoolExecutor(_CHECKERS)
        self._lock = threading.Lock()
        self._jobs: list[Job] = []
        self._waiting: list[Job] = []
        self._writing: set[Job] = set()
        self._urgent: Job | None = None
        self._has_stopped = False

    def add(self, job: Job) -> None:
        with self._lock:
            self._jobs.append(job)
            job.lengthen_chains()
            if self._has_stopped:
                job.checked.cancel()
            elif self._side_by_side:
                self._waiting.append(job)
                self._start_ready()

    def finish(self, job: Job) -> None:
        """Returns once the job is written and checked, or raises its error. Jobs are to be finished in their order."""
        if self._side_by_side:
            job.checked.result()
        else:
            job.write()()

    def close(self) -> None:
        """Waits for the work that has started, and drops the rest."""
        with self._lock:
            self._waiting.clear()
        self._writers.shutdown()
        self._checkers.shutdown()

    def _start_ready(self) -> None:
        ready = [job for job in self._waiting if all(earlier.is_written for earlier in job.after)]
        if ready and self._urgent not in self._writing:
            self._urgent = max(ready, key=lambda job: job.chain)
            ready.sort(key=lambda job: job is not self._urgent)
        for job in ready[: _WRITERS - len(self._writing)]:
            self._waiting.remove(job)
            self._writing.add(job)
            self._writers.submit(self._context.copy().run, self._write, job)

    def _write(self, job: Job) -> None:
        try:
            self._checkers.submit(self._context.copy().run, self._check, job, job.write())
            job.is_written = True
        except BaseException as error:
            self._fail(job, error)
        with self._lock:
            self._writing.remove(job)
            self._start_ready()

    def _check(self, job: Job, check: Check) -> None:
        try:
            check()
        except BaseException as error:
            self._fail(job, error)
        else:
            job.checked.set_result(None)

    def _fail(self, job: Job, error: BaseException) -> None:
        with self._lock:
            earlier = self._jobs[: self._jobs.index(job)]
            for later in [other for other in self._waiting if other not in earlier]:
                self._waiting.remove(later)
                later.checked.cancel()
            self._has_stopped = True
        job.checked.set_exception(error)
