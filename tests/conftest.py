import pytest

from textmemory import HashEmbedder, TextMemory


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def memory(path):
    """A memory on a file, with the default model."""
    with TextMemory(path) as opened:
        yield opened


@pytest.fixture
def quick():
    """A memory in RAM with no model, for tests that do not turn on meaning."""
    with TextMemory(embedder=HashEmbedder()) as opened:
        yield opened
