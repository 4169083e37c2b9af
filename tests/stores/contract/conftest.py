"""The contract that every store keeps. To put another store under it, add its location to `LOCATIONS`."""

from contextlib import ExitStack

import pytest

from stores.points.locations import ENGINES
from stores.postgres.locations import empty_location, pooled_location
from textmemory import HashEmbedder, TextMemory
from textmemory.stores.sqlite.store import SQLiteStore

# Each takes pytest's `request`, through which it can use fixtures or skip, and gives an empty location.
LOCATIONS = {
    "ram": lambda request: SQLiteStore(None, cache_bytes=1 << 30),
    "sqlite": lambda request: request.getfixturevalue("path"),
    "postgres": empty_location,
    "pgbouncer": pooled_location,
    **ENGINES,
}


@pytest.fixture(params=LOCATIONS)
def open_memory(request):
    """Each call opens another TextMemory on the test's one store, by default with HashEmbedder. Do not close them."""
    location = LOCATIONS[request.param](request)
    with ExitStack() as opened:
        yield lambda **options: opened.enter_context(TextMemory(location, **{"embedder": HashEmbedder(), **options}))


@pytest.fixture
def memory(open_memory):
    return open_memory()
