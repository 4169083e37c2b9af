"""What is worked out from a collection's records, kept in RAM under a cap."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, Protocol, TypeVar

from textmemory.stores.points.access import lock_for
from textmemory.support.budget import is_over_budget


class _Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


T = TypeVar("T", bound=_Sized)


class Derived(Generic[T]):
    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._kept: OrderedDict[str, tuple[str, T, int]] = OrderedDict()
        self._lock = threading.Lock()
        self.nbytes = 0

    @contextmanager
    def use(self, collection: str, version: str, refresh: Callable[[T | None], T]) -> Iterator[T]:
        """The collection's value, for this thread alone. It is refreshed unless it is known to be of this version."""
        with lock_for("derived", id(self), collection):
            known, value = self.drop(collection)  # so that a failure leaves nothing half-changed behind
            if value is None or not version or known != version:
                value = refresh(value)
            yield value
            with self._lock:
                self._kept[collection] = version, value, (size := value.nbytes)
                self.nbytes += size
                while is_over_budget(self.nbytes, (size for *_, size in self._kept.values()), self._most_bytes):
                    self.nbytes -= self._kept.popitem(last=False)[1][2]

    def drop(self, collection: str) -> tuple[str, T | None]:
        with self._lock:
            version, value, size = self._kept.pop(collection, ("", None, 0))
            self.nbytes -= size
            return version, value
