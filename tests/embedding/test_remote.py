import pytest

from fake_server import FakeServer
from textmemory.embedding.remote import OllamaEmbedder, OpenAIEmbedder
from textmemory.errors import InvalidInputError, ModelError


def ollama(request):
    return {"embeddings": [[len(text), 1] for text in request.json["input"]]}


def openai_backwards(request):
    vectors = ollama(request)["embeddings"]
    return {"data": [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)][::-1]}


@pytest.mark.parametrize(
    ("kind", "reply", "path"),
    [(OllamaEmbedder, ollama, "/base/api/embed"), (OpenAIEmbedder, openai_backwards, "/base/embeddings")],
)
def test_texts_go_in_batches_and_come_back_in_order(kind, reply, path):
    with FakeServer(reply) as server:
        embedder = kind("mini", base_url=f"{server.url}/base/", batch_size=2, max_chars=9)
        assert len(embedder.embed([])) == 0
        vectors = embedder.embed(["ab", "abc", "", "café", "x" * 99])
    assert vectors[:, 0].tolist() == [2, 3, 1, 4, 9]
    assert [(request.path, request.json["model"]) for request in server.requests] == [(path, "mini")] * 3


@pytest.mark.parametrize(("key", "header"), [(None, None), ("given", "Bearer given")])
def test_another_server_gets_only_the_key_that_was_given(key, header, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ambient")
    with FakeServer({"data": [{"embedding": [1, 2]}]}) as server:
        embedder = OpenAIEmbedder("mini", base_url=server.url, api_key=key)
        embedder.embed(["a"])
    assert server.requests[0].headers["Authorization"] == header
    assert "given" not in repr(embedder)


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        (OllamaEmbedder, None),
        (OllamaEmbedder, {"embeddings": [[1, 2]]}),
        (OllamaEmbedder, {"embeddings": [[1, 2], [1]]}),
        (OllamaEmbedder, {"embeddings": [[], []]}),
        (OpenAIEmbedder, {"choices": []}),
        (OpenAIEmbedder, {"data": [{"index": 0, "embedding": [1]}] * 2}),
        (OpenAIEmbedder, {"data": [{"embedding": "text"}] * 2}),
    ],
)
def test_a_reply_without_one_vector_per_text_is_an_error(kind, reply):
    with FakeServer(reply) as server, pytest.raises(ModelError, match="one vector for each of 2"):
        kind("mini", base_url=server.url).embed(["a", "b"])


def test_batches_must_agree_in_size():
    with FakeServer({"embeddings": [[1]]}, {"embeddings": [[1, 2]]}) as server, pytest.raises(ModelError, match="size"):
        OllamaEmbedder("mini", base_url=server.url, batch_size=1).embed(["a", "b"])


@pytest.mark.parametrize("options", [{"model": " "}, {"batch_size": 0}, {"max_chars": 1.5}])
def test_bad_options_are_refused(options):
    with pytest.raises(InvalidInputError, match=next(iter(options))):
        OllamaEmbedder(**{"model": "mini", "base_url": "http://host.invalid", **options})


def test_queries_and_documents_get_their_prefixes():
    with FakeServer({"embeddings": [[1, 0]]}) as server:
        prefixes = {"query_prefix": "search_query: ", "document_prefix": "search_document: "}
        embedder = OllamaEmbedder("nomic-embed-text", base_url=server.url, **prefixes)
        embedder.embed(["oak"])
        embedder.embed_query("tree?")
    assert [request.json["input"] for request in server.requests] == [["search_document: oak"], ["search_query: tree?"]]
