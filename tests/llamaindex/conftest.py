import pytest

from llamaindex_textmemory import TextMemoryEmbedding, TextMemoryVectorStore
from textmemory import HashEmbedder


@pytest.fixture
def model():
    return TextMemoryEmbedding(HashEmbedder())


@pytest.fixture
def store(quick):
    return TextMemoryVectorStore(quick)
