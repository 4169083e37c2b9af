"""From a location to a store."""

import os
import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from textmemory.errors import InvalidInputError, StoreError, needs_extra
from textmemory.stores.base import Store
from textmemory.support import checks

if TYPE_CHECKING:
    from qdrant_client import QdrantClient
else:
    QdrantClient = object  # so that type hints resolve without the extra

Location: TypeAlias = str | os.PathLike[str] | Store | QdrantClient | None

# Each module has `from_url(url, *, create)`. The names are also those of the extras.
_ENGINES = {"postgresql": "postgres", "postgres": "postgres", "qdrant": "qdrant", "chroma": "chroma"}
_FLATTENED_URL = re.compile(rf"(?:^|[/\\])({'|'.join(_ENGINES)}|postgresql\+\w+):[/\\]", re.IGNORECASE)
_KEYWORDS = re.compile(r"\s*(?:host|hostaddr|dbname|user|password|port|service|server|sslmode)\s*=", re.IGNORECASE)


def open_store(location: Location, *, cache_bytes: int, create: bool) -> Store:
    if isinstance(location, Store):
        return location
    if not isinstance(location, str | os.PathLike | None):
        return _open_client(location, create)
    if isinstance(location, str) and "://" in location:
        return _open_url(location, create)

    from textmemory.stores.sqlite.store import SQLiteStore

    if location in (None, ":memory:"):
        return SQLiteStore(None, cache_bytes=cache_bytes)
    path = os.path.expanduser(checks.text(os.fspath(location), "The location"))  # noqa: PTH111 - pathlib's raises
    if _KEYWORDS.match(path) or _FLATTENED_URL.search(path):  # neither is quoted, as it may hold a password
        raise InvalidInputError(
            "The location looks like a database's address, and would be taken for a file's name. "
            'Give it as a URL in a plain string, not a Path: "postgresql://user:password@host/database".'
        )
    if not create and not (Path(path).is_file() and Path(path).stat().st_size):
        raise StoreError(f"There is no store at {path}.")
    return SQLiteStore(Path(path).absolute(), cache_bytes=cache_bytes)


def _open_client(client: QdrantClient, create: bool) -> Store:
    if not any(kind.__module__.startswith("qdrant_client.") for kind in type(client).__mro__):
        raise InvalidInputError(
            f"A location is a file path, a URL, a QdrantClient or a Store, not {type(client).__name__}."
        )

    from textmemory.stores.qdrant.store import QdrantStore

    return QdrantStore(client, create=create)


def _open_url(url: str, create: bool) -> Store:
    scheme = url.partition("://")[0]
    if scheme not in _ENGINES:
        raise InvalidInputError(
            f"Unknown kind of location {scheme[:20]}://. Use a file path, postgresql://, qdrant:// or chroma://."
        )
    with needs_extra(_ENGINES[scheme]):
        engine = import_module(f"textmemory.stores.{_ENGINES[scheme]}.store")
    store: Store = engine.from_url(url, create=create)
    return store
