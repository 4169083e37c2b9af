"""Connections and transactions, safe across threads, processes and forks."""

import logging
import os
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from textmemory.errors import StoreError
from textmemory.stores.sqlite import schema
from textmemory.support.forks import ForkAware

logger = logging.getLogger("textmemory")

WRITE_WAIT = 300.0  # seconds: another process may be loading a large export
SCRUB_WAIT = 2.0
_BUSY_MS = 30_000
_MOST_CONNECTIONS = 16
_SMALLEST_PAGE = 512
_CHECKED_WHOLE_BYTES = 4 << 20  # checking a larger file would make opening it slow

_DAMAGED = "is damaged, or is not a textmemory store. Restore it from a backup, or choose another path"
_CAUSES = {
    "SQLITE_NOTADB": _DAMAGED,
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_FULL": "cannot grow, as the disk is full. Free some space and try again",
    "SQLITE_IOERR": "could not be read or written. Check the disk and its free space",
    "SQLITE_READONLY": "is read-only. Check the permissions of the file and of its folder",
    "SQLITE_CANTOPEN": "cannot be opened. Check the path and its permissions",
    "SQLITE_BUSY": "is held by another process for too long. End that process or try again",
}


class Database(ForkAware):
    """Lends each thread a connection for the length of a block. Blocks nest."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self.label = str(path or "The in-memory store")
        self._idle: list[sqlite3.Connection] = []
        self._in_use: dict[int, sqlite3.Connection | None] = {}
        self._make_locks()
        self._paused = self._closed = self._needs_scrub = False
        self._writing: int | None = None  # the thread
        self.watch_forks()
        try:
            self._prepare()
        except BaseException as error:
            self.close()
            if isinstance(error, UnicodeDecodeError):  # SQLite's own message quotes the damaged bytes
                raise StoreError(f"{self.label} {_DAMAGED}.") from error
            raise

    @property
    def is_writing(self) -> bool:
        """Whether this thread holds the write lock."""
        return self._writing == threading.get_ident()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A connection on which each statement sees the latest commit."""
        thread = threading.get_ident()
        if (db := self._in_use.get(thread)) is not None:
            yield db
            return
        try:
            yield self._borrow(thread)
        except sqlite3.Error as error:
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            raise StoreError(f"{self.label} {_CAUSES.get(code, 'failed')}. SQLite says: {error}.") from error
        finally:
            try:
                self._give_back(thread)
            finally:
                if thread in self._in_use:  # Ctrl-C came in between
                    self._give_back(thread)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, durable when the block ends."""
        with self._writer, self.reading() as db:
            if db.in_transaction:
                if not self.is_writing:
                    raise StoreError("The store cannot be written to from inside a read of it.")
                yield db
                return
            try:
                self._writing = threading.get_ident()
                _execute_when_free(db, "BEGIN IMMEDIATE", WRITE_WAIT)
                yield db
                db.execute("COMMIT")  # after an error, giving the connection back rolls it back
            finally:
                self._writing = None
            if self._needs_scrub:
                with suppress(sqlite3.Error):  # the write has happened, and must not be reported as failed
                    self._empty_log(db)

    def scrub(self) -> None:
        """Move the write-ahead log into the file and empty it, so that it keeps no erased text."""
        deadline = time.monotonic() + SCRUB_WAIT
        while True:
            with self._writer, self.reading() as db:  # let go between tries, as a reader may take long
                self._needs_scrub = True
                if db.in_transaction:
                    return
                self._empty_log(db)
                if not self._needs_scrub or time.monotonic() > deadline:
                    break
            time.sleep(0.02)
        if self._needs_scrub:
            logger.warning("A long read keeps erased text in the files of %s until a later write.", self.label)

    def close(self) -> None:
        if self._needs_scrub:
            with suppress(StoreError):
                self.scrub()
        with self._lock:
            self._closed = True
            self._changed.notify_all()
            self._wait_for_others()
            self._close_idle()

    def before_fork(self) -> None:
        # A child would believe that it holds the file locks of the connections that it inherits. So it gets none.
        self._lock.acquire()
        self._paused = True
        self._wait_for_others()
        if self._path:
            self._close_idle()

    def after_fork(self, *, in_child: bool) -> None:
        self._paused = False
        if in_child:
            self._make_locks()
        else:
            self._changed.notify_all()
            self._lock.release()

    def _make_locks(self) -> None:
        # Blocks take the lock itself. A Condition's `__exit__` is Python code, and Ctrl-C there would leave it held.
        self._lock, self._writer = threading.Lock(), threading.RLock()
        self._changed = threading.Condition(self._lock)

    def _prepare(self) -> None:
        size = _create_file(self._path) if self._path else 0
        if self._path and Path(f"{self._path}-wal").exists():
            _check_format_read_only(self._path)
            size -= size % _SMALLEST_PAGE  # a full disk may have cut a page short that the log still has
        with self.reading() as db:
            version = schema.format_of(db, self.label)
            if size % _SMALLEST_PAGE or (
                size < _CHECKED_WHOLE_BYTES and db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok"
            ):
                raise StoreError(f"{self.label} {_DAMAGED}.")
            if version == 0:
                db.execute("PRAGMA page_size = 8192")
                _execute_when_free(db, "PRAGMA journal_mode = WAL", WRITE_WAIT)
        if version == 0:
            with self.writing() as db:
                schema.create(db, self.label)

    def _borrow(self, thread: int) -> sqlite3.Connection:
        most = _MOST_CONNECTIONS if self._path else 1
        with self._lock:
            while not self._closed and (self._paused or len(self._in_use) >= most):
                self._changed.wait()
            if self._closed:
                raise StoreError("This memory is closed. Open a new TextMemory to use it again.")
            # Ctrl-C is raised at calls. With none here or in `_give_back`, it cannot lose a connection.
            db = self._in_use[thread] = self._idle[-1] if self._idle else None
            del self._idle[-1:]
        if db is None:
            db = self._in_use[thread] = self._connect()
        return db

    def _give_back(self, thread: int) -> None:
        if (db := self._in_use.get(thread)) is not None and db.in_transaction:
            with suppress(sqlite3.Error):  # the error that led here says more
                db.rollback()
        with self._lock:
            self._changed.notify_all()
            if thread in self._in_use:
                del self._in_use[thread]
                self._idle += [] if db is None else [db]

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(
            _uri(self._path), timeout=_BUSY_MS / 1000, isolation_level=None, check_same_thread=False, uri=True
        )
        try:
            for pragma in ("synchronous = FULL", "secure_delete = ON", "journal_size_limit = 16777216"):
                db.execute(f"PRAGMA {pragma}")
        except BaseException:
            db.close()
            raise
        return db

    def _empty_log(self, db: sqlite3.Connection) -> None:
        with _without_waiting(db):
            self._needs_scrub = bool(db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])

    def _wait_for_others(self) -> None:
        self._changed.wait_for(lambda: self._in_use.keys() <= {threading.get_ident()})

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()


def _create_file(path: Path) -> int:
    """Create the file, for its owner alone, and return its size. SQLite gives its other files the same mode."""
    try:
        if path.is_dir():
            raise StoreError(f"{path} is a folder. Name a file in it, such as {path / 'memory.db'}.")
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            # By a link, since closing the file itself would drop the locks of a thread that had opened it meanwhile.
            with tempfile.TemporaryDirectory(prefix=".textmemory-", dir=path.resolve().parent) as folder:
                (empty := Path(folder, "store")).touch(0o600)
                try:
                    path.resolve().hardlink_to(empty)
                except OSError:  # it is there by now, or the file system has no links
                    with suppress(FileExistsError):
                        path.touch(0o600, exist_ok=False)
        return path.stat().st_size
    except PermissionError as error:
        raise StoreError(f"{path} {_CAUSES['SQLITE_CANTOPEN']}.") from error
    except (OSError, ValueError) as error:
        raise StoreError(f"{path} cannot be opened: {error}.") from error


def _check_format_read_only(path: Path) -> None:
    """Refuse a file that is not ours before closing an ordinary connection could move its log into it."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
        schema.format_of(db, str(path))


def _uri(path: Path | None) -> str:
    if path is None:
        return ":memory:"
    # In a read-only folder SQLite cannot make the index of its log, and needs none if there is no log.
    frozen = path.exists() and not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    return path.as_uri() + ("?mode=ro&immutable=1" if frozen else "")


@contextmanager
def _without_waiting(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("PRAGMA busy_timeout = 0")
    try:
        yield
    finally:
        db.execute(f"PRAGMA busy_timeout = {_BUSY_MS}")


def _execute_when_free(db: sqlite3.Connection, statement: str, seconds: float) -> None:
    """Retry while the file is locked. SQLite's own waiting backs off until it starves, and ignores Ctrl-C."""
    deadline = time.monotonic() + seconds
    with _without_waiting(db):
        while True:
            try:
                db.execute(statement).fetchall()
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
                time.sleep(0.001)
