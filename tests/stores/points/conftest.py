from contextlib import ExitStack

import pytest

from stores.points.locations import ENGINES
from stubs import Seeded
from textmemory import TextMemory


@pytest.fixture(params=ENGINES)
def location(request):
    return ENGINES[request.param](request)


@pytest.fixture
def open_memory(location):
    with ExitStack() as opened:
        yield lambda **options: opened.enter_context(TextMemory(location, **{"embedder": Seeded(), **options}))
