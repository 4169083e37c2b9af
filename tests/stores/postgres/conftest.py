import psycopg
import pytest

from stores.postgres.locations import empty_location, server_url
from textmemory import HashEmbedder, TextMemory


@pytest.fixture
def url(request):
    return empty_location(request)


@pytest.fixture
def memory(url):
    with TextMemory(url, embedder=HashEmbedder()) as opened:
        yield opened


@pytest.fixture
def sql(request, url):
    """Runs a statement in the test's schema, on a connection of its own."""
    with psycopg.connect(server_url(request.config), autocommit=True) as db:
        db.execute(f"SET search_path = {url.rpartition('=')[2]}, public")
        yield db.execute
