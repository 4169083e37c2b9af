"""Reaching an engine: its address, errors with no credentials in them, and sharing within a process."""

import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit
from weakref import WeakValueDictionary

from textmemory.errors import InvalidInputError, StoreError, TextMemoryError

T = TypeVar("T")

CONNECT_SECONDS = 3
_REPLY_SECONDS = 30
_locks: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
_registries: dict[int, threading.Lock] = {}
_clients: dict[tuple[int, Path], tuple[Any, ExitStack]] = {}
_users: Counter[tuple[int, Path]] = Counter()


@dataclass(frozen=True)
class Address:
    label: str
    name: str
    folder: Path | None
    host: str
    port: int
    key: str | None = field(repr=False)
    options: dict[str, str]

    @property
    def tls(self) -> bool:
        return self.options.get("tls") == "true"

    @property
    def timeout(self) -> int:
        return self.number("timeout") or _REPLY_SECONDS

    @property
    def root(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.tls else 'http'}://{host}:{self.port}"

    def number(self, option: str) -> int | None:
        text = self.options.get(option)
        if text is not None and not re.fullmatch("[1-9][0-9]{0,8}", text):
            raise InvalidInputError(f"The location's {option} must be a whole number of at least 1.")
        return None if text is None else int(text)

    def reach(self, path: str) -> None:
        """Fail within seconds if no server answers, which the engines' own clients do not."""
        import httpx

        httpx.get(self.root + path, timeout=CONNECT_SECONDS)


def parse_address(url: str, *, port: int, options: Collection[str], everywhere: Collection[str] = ()) -> Address:
    """Read `scheme:///folder` or `scheme://:key@host:port`. Errors quote none of it, as any part may be a key.

    `options` are the engine's own for a server, and `everywhere` those for a folder too.
    """
    scheme = url.partition("://")[0]
    malformed = InvalidInputError(
        f"Write the location as {scheme}:///folder, {scheme}://host:port or {scheme}://:key@host:port, "
        "with any special characters percent-encoded."
    )
    try:
        parts = urlsplit(url)
        port = port if parts.port is None else parts.port
    except ValueError:
        raise malformed from None
    given = dict(parse_qsl(parts.query, keep_blank_values=True))
    known = ["name", *everywhere, *(["tls", "timeout", *options] if parts.netloc else [])]
    if "#" in url or given.get("tls", "true") not in ("true", "false") or not given.keys() <= set(known):
        flags = " tls is true or false." if parts.netloc else ""
        raise InvalidInputError(f"{malformed} Its options are: {', '.join(known)}.{flags}")
    name = checked_name(given.get("name", "textmemory"))
    if not parts.netloc and parts.path.strip("/") and "\0" not in (path := unquote(parts.path)):
        folder = Path(re.sub(r"^/(?=(~|\.\.?|[A-Za-z]:)/)", "", path)).expanduser().resolve()
        return Address(f"{scheme}://{folder}", name, folder, "", 0, None, given)
    key = unquote(parts.password or parts.username or "")
    if not parts.hostname or parts.path.strip("/") or not re.fullmatch("[!-~]*", key):
        raise malformed
    label = f"{scheme}://{parts.netloc.rpartition('@')[2]}"
    return Address(label, name, None, parts.hostname, port, key or None, given)


def checked_name(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][\w-]{1,98}[A-Za-z0-9]", name, re.ASCII):
        raise InvalidInputError(
            "A store's name has 3 to 100 letters, digits, hyphens or underscores, with a letter or digit at each end."
        )
    return name


@contextmanager
def explaining(label: str, key: str | None) -> Iterator[None]:
    """Turn an engine's errors into ours, without its key or any URL's password."""
    try:
        yield
    except TextMemoryError:
        raise
    except Exception as error:
        cause = str(error).replace(key, "***") if key else str(error)
        cause = re.sub(r"(?<=://)[^/\s]*@", "", cause)[:500]
        raise StoreError(f"Cannot use {label}: {type(error).__name__}: {cause}") from None


def lock_for(*key: Hashable) -> AbstractContextManager[object]:
    """The same re-entrant lock for all in this process who name the same key."""
    with _registries.setdefault(os.getpid(), threading.Lock()):
        lock: AbstractContextManager[object] = _locks.setdefault((os.getpid(), *key), threading.RLock())
        return lock


@contextmanager
def shared_client(folder: Path, connect: Callable[[Path], AbstractContextManager[T]]) -> Iterator[T]:
    """A folder takes one client, so the stores of a process share it, and the last to leave closes it."""
    key = os.getpid(), folder
    with lock_for(*key):
        if key not in _clients:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            closing = ExitStack()
            _clients[key] = closing.enter_context(connect(folder)), closing
        client, closing = _clients[key]
        _users[key] += 1
    try:
        yield client
    finally:
        with lock_for(*key):
            _users[key] -= 1
            if not _users[key]:
                del _clients[key], _users[key]
                closing.close()
