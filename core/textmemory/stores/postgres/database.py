"""A pool of connections, and transactions. It has no threads, so a failure to connect reaches the caller at once.

A pooler may give each transaction another connection to the server. So every setting lasts for one transaction, and
no statement is prepared.
"""

import math
import os
import selectors
import threading
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from textmemory.errors import StoreError
from textmemory.stores.postgres.address import Address
from textmemory.support.forks import ForkAware

WAIT = 300  # seconds, for a connection or a lock: another process may be loading a large export

_VECTOR_SCHEMA = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
_SET_UP = f"""
    SELECT set_config('search_path', %s, true),
           set_config('lock_timeout', '{WAIT}s', true),
           set_config('jit', 'off', true),
           set_config('max_parallel_workers_per_gather', '0', true),
           set_config('hnsw.iterative_scan', 'relaxed_order', true),
           set_config('hnsw.ef_search', '200', true)"""
_CAUSES = {
    "25006": "is read-only. Name the primary server",
    "40P01": "undid this write, which was deadlocked with another. Try again",
    "42501": "denied permission. Grant it to the role in the URL",
    "53100": "cannot grow, as the disk is full. Free some space and try again",
    "55P03": "is held by another client for too long. End that client or try again",
}
_UNREACHABLE = "cannot be reached. Check the URL and that the server is running, then try again"


class Connection(psycopg.Connection[tuple[Any, ...]]):
    vector_schema = "public"
    _deadline = math.inf

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Give up on a server that says nothing. A frozen one would not honour a `statement_timeout`."""
        self._deadline = time.monotonic() + seconds
        try:
            yield
        finally:
            self._deadline = math.inf

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._in_time(gen), *args, **kwargs)

    def _in_time(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        ready = None
        while True:
            try:
                waiting_for = steps.send(ready)
            except StopIteration as done:
                return done.value
            if not (ready := (yield waiting_for)) and time.monotonic() > self._deadline:
                self.pgconn.finish()
                raise psycopg.OperationalError("nothing, in the time that the URL's read_timeout allows")


class Database(ForkAware):
    """Lends each thread a connection for the length of a block. Blocks nest."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._idle: list[Connection] = []
        self._in_use: dict[int, Connection | None] = {}
        self._changed = threading.Condition()
        self._closed = False
        self.watch_forks()

    def fetch(self, query: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[tuple[Any, ...]]:
        """Run one statement, in the thread's transaction if it has one."""
        with self.connection() as db:
            if db.info.transaction_status == TransactionStatus.IDLE:
                with self._setting_up(db):
                    cursor = db.execute(query, parameters, binary=True)
            else:
                with db.within(2 * WAIT):
                    cursor = db.execute(query, parameters, binary=True)
            return cursor.fetchall() if cursor.description else []

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        thread = threading.get_ident()
        outermost = thread not in self._in_use
        try:
            with self.explaining():
                yield self._in_use.get(thread) or self._borrow(thread)
        finally:
            if outermost:
                self._give_back(thread)

    @contextmanager
    def transaction(self, mode: str = "ISOLATION LEVEL READ COMMITTED") -> Iterator[Connection]:
        """Durable when the outermost block ends."""
        with self.connection() as db:
            if db.info.transaction_status != TransactionStatus.IDLE:
                yield db
                return
            with self._setting_up(db, first=f"BEGIN {mode}"):
                pass
            try:
                yield db
            except BaseException:
                with suppress(psycopg.Error):
                    db.rollback()
                raise
            if db.execute("COMMIT").statusmessage != "COMMIT":
                raise StoreError(f"{self.address} undid this write, as a part of it failed. Try again.")

    @contextmanager
    def _setting_up(self, db: Connection, first: str | None = None) -> Iterator[None]:
        """The statements of a pipeline take one round trip, and are one transaction."""
        with db.within(self.address.read_timeout), db.pipeline():
            if first:
                db.execute(first)
            db.execute(_SET_UP, [f'"{self.address.schema}",{db.vector_schema}'])
            yield

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn the driver's errors into ours."""
        try:
            yield
        except psycopg.Error as error:
            state = error.sqlstate or ""
            lost = isinstance(error, psycopg.OperationalError) and state[:3] in ("", "080", "57P")
            said = self.address.without_secrets(error.diag.message_primary or str(error)).partition("\n")[0]
            cause = _UNREACHABLE if lost else _CAUSES.get(state, "failed")
            # The driver's error holds the connection's parameters, so it is not chained.
            raise StoreError(f"{self.address} {cause}. Postgres says: {said}") from None

    def connect(self) -> Connection:
        """A connection outside the pool."""
        parameters: dict[str, Any] = self.address.parameters
        db = Connection.connect(autocommit=True, prepare_threshold=None, **parameters)
        try:
            with db.within(self.address.read_timeout):
                (db.vector_schema,) = db.execute(_VECTOR_SCHEMA).fetchone() or ("public",)
        except BaseException:
            db.close()
            raise
        return db

    def close(self) -> None:
        """Connections that are in use are closed when they come back."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            while self._idle:
                self._idle.pop().close()

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:
            for db in (*self._idle, *self._in_use.values()):
                disown(db)
            self._idle, self._in_use, self._changed = [], {}, threading.Condition()

    def _borrow(self, thread: int) -> Connection:
        with self._changed:
            if not self._changed.wait_for(lambda: self._closed or len(self._in_use) < self.address.pool_size, WAIT):
                raise StoreError(f"Every connection to {self.address} is busy. Raise pool_size in the URL.")
            if self._closed:
                raise StoreError("This memory is closed. Open a new TextMemory to use it again.")
            db = self._in_use[thread] = self._idle.pop() if self._idle else None
        if db is not None and _hung_up(db):
            db.close()
        if db is None or db.closed:
            db = self._in_use[thread] = self.connect()
        return db

    def _give_back(self, thread: int) -> None:
        with self._changed:
            if (db := self._in_use.pop(thread, None)) is not None:
                if self._closed or db.info.transaction_status != TransactionStatus.IDLE:
                    db.close()
                else:
                    self._idle.append(db)
            self._changed.notify()


def disown(db: Connection | None) -> None:
    """In a forked child, close a connection without a word to the server, which is still talking to the parent."""
    if db is not None and not db.closed:
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, db.fileno())
        os.close(nowhere)
        db.pgconn.finish()


def _hung_up(db: Connection) -> bool:
    """A server has nothing to say on an idle connection but goodbye. Checking that costs no round trip."""
    with selectors.DefaultSelector() as selector:
        selector.register(db.fileno(), selectors.EVENT_READ)
        return bool(selector.select(0))
