"""The wire format, against a real server. A model this small says nothing about the quality of extraction."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

import numpy as np
import pytest
from pydantic import BaseModel

from textmemory.embedding.remote import OllamaEmbedder, OpenAIEmbedder
from textmemory.errors import ModelError
from textmemory.language.claims import Exchange
from textmemory.language.llm import LLMExtractor
from textmemory.llm.remote import OllamaLLM, OpenAILLM
from textmemory.llm.structured import ask
from textmemory.records import Record

QUESTION = [{"role": "user", "content": "What colour is the sky?"}]


class Colour(BaseModel):
    tint_code: Literal["b-17", "g-42"]  # No model would write this unless it was held to the schema.


@pytest.fixture
def url():
    if address := os.environ.get("TEXTMEMORY_TEST_OLLAMA"):
        return address
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return stop("TEXTMEMORY_TEST_OLLAMA names no Ollama server. Run `.ci/ollama make test` to start one.")


@pytest.fixture(params=["ollama", "openai"])
def connect(request, url):
    if request.param == "ollama":
        return lambda model: OllamaLLM(model, base_url=url)
    return lambda model: OpenAILLM(model, base_url=f"{url}/v1")


def test_the_schema_is_enforced(connect):
    assert ask(connect("smol"), QUESTION, Colour, max_tokens=64).tint_code in ("b-17", "g-42")


def test_a_cut_off_reply_is_asked_for_again_with_more_room(connect):
    assert ask(llm := connect("smol"), QUESTION, Colour, max_tokens=4).tint_code in ("b-17", "g-42")
    assert llm.needed_tokens > 4


def test_an_unknown_model_is_named(connect):
    with pytest.raises(ModelError, match=r"404.*absent"):
        connect("absent")(QUESTION)


def test_the_server_takes_the_extractors_schema(connect, monkeypatch):
    llm, replies = connect("smol"), []
    complete = llm.complete
    monkeypatch.setattr(llm, "complete", lambda *args: replies.append(complete(*args)) or replies[-1])
    now = datetime(2025, 3, 14, tzinfo=UTC)
    turn = Record(id="t", text="I keep bees.", at=now, created_at=now, updated_at=now)
    with suppress(ModelError):  # This model may well run on to the limit.
        LLMExtractor(llm, max_tokens=32)(Exchange(turn))
    assert "".join(replies[0].text.split()).startswith('{"facts":[')


def test_embeddings_come_back_in_order(url):
    texts = ["The dog barked.", "Interest rates rose.", "A puppy was barking."]
    vectors = OllamaEmbedder("minilm", base_url=url).embed(texts)
    assert vectors.shape == (3, 384)
    assert vectors[0] @ vectors[2] > vectors[0] @ vectors[1] + 0.3
    np.testing.assert_allclose(OpenAIEmbedder("minilm", base_url=f"{url}/v1").embed(texts), vectors, atol=1e-3)
