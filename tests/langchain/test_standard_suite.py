import pytest
from langchain_tests.integration_tests import VectorStoreIntegrationTests

from langchain_textmemory import TextMemoryVectorStore
from textmemory import TextMemory


class TestInRam(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self):
        store = TextMemoryVectorStore(embedding=self.get_embeddings())
        yield store
        store.close()


class TestBesideOtherRecordsInAFile(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self, path):
        with TextMemory(path, embedder=self.get_embeddings()) as memory:
            memory.remember("another collection's note", id="1")
            memory.collection("alice").observe([{"role": "user", "content": "foo"}])
            yield TextMemoryVectorStore(memory.collection("alice"))
