"""Each call that writes to the engine is failed in turn, and all after it, as if the process had died there."""

from contextlib import contextmanager, suppress
from itertools import count

import pytest

from stores.points.locations import chroma_folder, qdrant_client
from stubs import Seeded, facts, ids, say, texts
from textmemory import Draft, ModelMismatchError, QdrantStore, StoreError, TextMemory

BERLIN, MUNICH = "I live in Berlin.", "I moved to Munich."


@pytest.fixture(params=[qdrant_client, chroma_folder])
def location(request):
    return request.param(request)


def writes(location):
    if not isinstance(location, str):
        return {type(location): ["upsert", "delete", "create_collection", "delete_collection"]}

    from chromadb.api.client import Client
    from chromadb.api.models.Collection import Collection

    return {Collection: ["add", "upsert", "delete"], Client: ["get_or_create_collection", "delete_collection"]}


@pytest.fixture
def crashes(location, monkeypatch):
    """Gives context managers that die one write later each time, until one has let everything through."""
    left = float("inf")

    def mortal(write):
        def call(*arguments, **options):
            nonlocal left
            left -= 1
            if left < 0:
                raise ConnectionError("crash")
            return write(*arguments, **options)

        return call

    for kind, names in writes(location).items():
        for name in names:
            monkeypatch.setattr(kind, name, mortal(getattr(kind, name)))

    def each():
        died = True

        @contextmanager
        def dying(after):
            nonlocal left, died
            left = after
            with suppress(StoreError):
                yield
            died, left = left < 0, float("inf")

        for after in count():
            if not died:
                assert after > 3
                return
            yield dying(after)

    return each()


def test_a_replaced_fact_is_never_lost(open_memory, crashes):
    for n, crash in enumerate(crashes):
        memory = open_memory().collection(str(n))
        memory.observe([say(BERLIN, "m1")])
        with crash:
            memory.observe([say(MUNICH, "m2")])
        assert facts(memory) in ([BERLIN], [BERLIN, MUNICH], [MUNICH])
        memory.remember("later", id="later")
        assert len({record.sequence for record in memory.list()}) == memory.count()
    assert facts(memory) == [MUNICH]


def test_erasing_comes_last_and_a_record_changes_whole(open_memory, crashes):
    def item(id, *passages):
        return Draft(id=id, text=" ".join(passages), origin="document", embedded=passages)

    for n, crash in enumerate(crashes):
        memory = open_memory().collection(str(n))
        memory.put([item("kept", "oak", "elm", "ash"), item("old", "fir", "yew")])
        with crash:
            memory.put([item("kept", "bay", "box"), item("new", "fig", "gum")], erase=["old"])
        records = memory.list()
        assert {"kept", "old"} <= set(ids(records)) or texts(records) == ["bay box", "fig gum"]
        for word in ("oak", "elm", "ash", "fir", "yew", "bay", "box", "fig", "gum"):
            holders = [record.id for record in records if word in record.text]
            assert ids(memory.search(word, min_similarity=0.999)) == holders
            assert ids(memory.search_hybrid(word, alpha=0)) == holders


def test_a_reembed_leaves_one_model_or_the_other(open_memory, crashes):
    memory, seed = open_memory(), 0
    memory.remember_many(["oak", "elm"])
    for crash in crashes:
        with crash:
            memory.reembed(Seeded(seed=seed + 1))
        try:
            open_memory(embedder=Seeded(seed=seed)).search("oak")
        except ModelMismatchError:
            seed += 1
        memory = open_memory(embedder=Seeded(seed=seed))
        assert texts(memory.search("oak", min_similarity=0.999)) == ["oak"]
        assert texts(memory.list()) == ["oak", "elm"]
    assert seed


def test_records_from_before_the_first_vector_are_kept(location, crashes):
    for n, crash in enumerate(crashes):
        place = f"{location}?name=store{n}" if isinstance(location, str) else QdrantStore(location, name=f"store{n}")
        with TextMemory(place, embedder=Seeded()) as memory:
            memory.put([Draft(id="bare", text="{}", origin="item", embedded=[])])
            with crash:
                memory.remember("oak", id="oak")
            memory.put([Draft(id="bare too", text="{}", origin="item", embedded=[])])
            memory.remember("oak", id="oak")
            assert set(ids(memory.list())) == {"bare", "bare too", "oak"}


@pytest.mark.parametrize("id", ["m2", "m1"], ids=["new", "edited"])
@pytest.mark.parametrize("extractor", ["rules", lambda said: [said.turn.text]], ids=["at once", "pending"])
def test_observing_again_finishes_an_interrupted_write(open_memory, crashes, extractor, id):
    for n, crash in enumerate(crashes):
        memory = open_memory(extractor=extractor, background=False).collection(str(n))
        memory.observe([say(BERLIN, "m1")])
        said = [say(MUNICH, id), say("Noted.", "r", role="assistant")]
        with crash:
            memory.observe(said)
        memory.observe(said)
        assert facts(memory) == [MUNICH] and texts(memory.get_many([id, "r"])) == [MUNICH, "Noted."]
