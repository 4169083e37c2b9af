"""Surviving `os.fork`, which copies locks and connections but not the threads that hold them."""

import os
import threading
import weakref
from functools import cache


class ForkAware:
    """An object that is told of forks once it has called `watch_forks`."""

    def watch_forks(self) -> None:
        _watcher().add(self)

    def before_fork(self) -> None:
        """Called in the parent."""

    def after_fork(self, *, in_child: bool) -> None:
        """Called in both processes."""


class _Watcher:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._watched: weakref.WeakSet[ForkAware] = weakref.WeakSet()
        self._forking: list[ForkAware] = []
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._before,
                after_in_parent=lambda: self._after(in_child=False),
                after_in_child=lambda: self._after(in_child=True),
            )

    def add(self, watched: ForkAware) -> None:
        with self._lock:
            self._watched.add(watched)

    def _before(self) -> None:
        self._lock.acquire()
        self._forking = list(self._watched)
        for watched in self._forking:
            watched.before_fork()

    def _after(self, *, in_child: bool) -> None:
        forking, self._forking = self._forking, []
        for watched in forking:
            watched.after_fork(in_child=in_child)
        if in_child:
            self._lock = threading.RLock()
        else:
            self._lock.release()


_watcher = cache(_Watcher)
