"""Extraction off the caller's thread: in order within a collection, and for a few collections at once.

The queue is only a convenience. What is still to be done is marked in the store, and `resume` finds it there.
"""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from textmemory.language.claims import Extractor
from textmemory.scope import Scope
from textmemory.stores.marks import FAILED_TRIES
from textmemory.support.forks import ForkAware
from textmemory.write.learn import learn_pending
from textmemory.write.outcome import Failure, Outcome

logger = logging.getLogger("textmemory")

MOST_QUEUED = 1000
MOST_TRIES = 3
_MOST_THREADS = 4


class _Job(NamedTuple):
    extractor: Extractor
    ids: Sequence[str]
    outcome: Outcome
    future: Future[Outcome]


class Background(ForkAware):
    """Threads start when there is work, and end when there is none."""

    def __init__(self, scope_of: Callable[[str], Scope]) -> None:
        self._scope_of = scope_of
        self._stopped = False
        self._reset()
        self.watch_forks()

    def _reset(self) -> None:
        self._lock = threading.RLock()  # taken itself, as Ctrl-C in a Condition's `__exit__` would leave it held
        self._changed = threading.Condition(self._lock)
        self._queues: dict[str, list[_Job]] = {}  # by collection, in the order in which they get a thread
        self._busy: set[str] = set()  # collections whose first job is running
        self._put_off: dict[str, Extractor] = {}  # collections that met a full queue
        self._threads = 0

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:
            self._reset()

    def submit(self, collection: str, extractor: Extractor, ids: Sequence[str], outcome: Outcome) -> Future[Outcome]:
        job = _Job(extractor, ids, outcome, Future())
        with self._lock:
            if sum(map(len, self._queues.values())) < MOST_QUEUED:
                self._enqueue(collection, job)
            else:
                self._put_off[collection] = extractor
                outcome.failed.append(Failure("The queue is full. Extraction is put off until it empties.", tuple(ids)))
                job.future.set_result(outcome)
        return job.future

    def resume(self, collection: str, extractor: Extractor) -> None:
        """Queue whatever the store has pending for a collection."""
        with self._lock:
            self._enqueue(collection, _Job(extractor, (), Outcome(), Future()))

    def wait(self, timeout: float | None) -> bool:
        """Wait until there is no work, and say whether that came in time."""
        with self._lock:
            return self._changed.wait_for(lambda: not (self._queues or self._threads), timeout)

    def stop(self, timeout: float = 2) -> None:
        """Wait for a while, and leave the rest marked in the store."""
        deadline = time.monotonic() + timeout
        self.wait(max(timeout - 2, 0))
        self._stopped = True
        self.wait(deadline - time.monotonic())

    def _enqueue(self, collection: str, job: _Job) -> None:
        # The thread comes first and counts itself, so that Ctrl-C here leaves no job without one.
        if collection not in self._queues and self._threads < _MOST_THREADS:
            threading.Thread(target=self._work, name="textmemory-extract", daemon=True).start()
        self._queues[collection] = [*self._queues.get(collection, ()), job]

    def _work(self) -> None:
        with self._lock:
            if self._threads == _MOST_THREADS:
                return
            if not self._threads:
                atexit.register(self.stop)  # a thread that is cut off inside a model's native code aborts the process
            self._threads += 1
        while (collection := self._next()) is not None:
            self._run(collection, self._queues[collection][0])
            with self._lock:
                self._busy.remove(collection)
                if rest := self._queues.pop(collection)[1:]:
                    self._queues[collection] = rest

    def _next(self) -> str | None:
        """A collection to work on. With None, this thread is to end."""
        with self._lock:
            while self._put_off and not self._queues:
                self.resume(*self._put_off.popitem())
            for collection in self._queues:
                if collection not in self._busy:
                    self._busy.add(collection)
                    return collection
            self._threads -= 1
            if not self._threads:
                atexit.unregister(self.stop)
            self._changed.notify_all()
            return None

    def _run(self, collection: str, job: _Job) -> None:
        try:
            scope = self._scope_of(collection)
            for id in job.ids or _pending(scope):
                if self._stopped:
                    reason = "The memory was closed. Extraction goes on when it is next opened."
                    job.outcome.failed.append(Failure(reason, (id,)))
                else:
                    learn_pending(scope, job.extractor, id, job.outcome)
        except BaseException as error:  # whatever it is, this thread has other jobs and someone may be waiting
            logger.warning("Extraction in the collection %r was broken off: %s", collection, error)
            job.outcome.failed.append(Failure(f"{type(error).__name__}: {error}", tuple(job.ids)))
        job.future.set_result(job.outcome)


def _pending(scope: Scope) -> list[str]:
    """The ids of the turns that are worth another try, in order."""
    marks = scope.records.marks(FAILED_TRIES)
    turns = scope.records.get([id for id, tries in marks.items() if tries < MOST_TRIES])
    return sorted(turns, key=lambda id: turns[id].sequence)
