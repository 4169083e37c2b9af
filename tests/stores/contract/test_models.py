import pytest

from stubs import Faulty, Seeded, ids, say, texts
from textmemory import Draft, InvalidInputError, ModelError, ModelMismatchError

NOTES = [f"note {n}" for n in range(600)]
NEW = {"dimensions": 9, "name": "new"}


def finds(memory, *notes):
    return all(texts(memory.search(note, 1, min_similarity=0.999)) == [note] for note in notes)


@pytest.mark.parametrize(
    "other", [Seeded(9), Seeded(7, name="other"), Seeded(7, seed=1), None], ids=["size", "name", "vectors", "default"]
)
def test_another_model_is_refused(open_memory, other):
    memory = open_memory(embedder=Seeded(7))
    assert memory.search("slate") == []
    stored = memory.remember("slate", id="a")
    wrong = open_memory(embedder=other)
    for call in (
        wrong.search,
        wrong.recall,
        wrong.remember,
        wrong.collection("new").remember,
        lambda text: wrong.update("a", text=text),
        lambda text: wrong.observe([say(text)]),
    ):
        with pytest.raises(ModelMismatchError, match=r"seeded \(7 dimensions\).*reembed"):
            call("flint")
    assert (memory.list(), memory.collections()) == ([stored], ["default"])


def test_slightly_different_vectors_are_the_same_model(open_memory):
    open_memory(embedder=Seeded(64)).remember("slate")
    assert texts(open_memory(embedder=Seeded(64, noise=0.1)).search("slate")) == ["slate"]


def test_what_needs_no_vector_works_after_the_model_is_gone(open_memory):
    open_memory(embedder=Seeded(name="gone")).remember_many([{"id": "a", "text": "oak"}, "elm"])
    memory = open_memory(embedder=None)
    assert memory.update("a", category="tree") == memory.get("a") == memory.list()[0]
    assert ids(memory.search_hybrid("oak", alpha=0)) == ["a"]
    assert memory.forget("a") == memory.reembed(Seeded()) == 1
    assert finds(memory, "elm")


def test_supplied_vectors_count_as_the_named_embedders(open_memory):
    memory = open_memory(embedder=Seeded())
    memory.remember_many([{"text": "oak", "vector": Seeded().vector("oak")}, "elm"])
    assert finds(memory, "oak", "elm")
    with pytest.raises(InvalidInputError, match="2 dimensions"):
        memory.remember("ash", vector=[1, 2])


def test_an_external_store_embeds_nothing_until_a_model_is_named(open_memory):
    memory = open_memory(embedder=None)
    memory.remember("oak", vector=Seeded(384).vector("oak"))
    for call in (memory.search, memory.remember):
        with pytest.raises(ModelMismatchError, match="external"):
            call("elm")
    with pytest.raises(InvalidInputError, match="384"):
        memory.search([1, 2])
    with pytest.raises(ModelMismatchError):
        open_memory(embedder=Seeded(9)).search("oak")

    named = open_memory(embedder=Seeded(384))
    named.remember("elm")
    assert finds(named, "oak", "elm")
    with pytest.raises(ModelMismatchError, match="seeded"):
        open_memory(embedder=Seeded(384, name="other")).search("oak")


def test_a_store_of_the_default_model_refuses_supplied_vectors(open_memory):
    memory, vector = open_memory(embedder=None), [1] * 384
    with pytest.raises(InvalidInputError, match="embedder="):
        memory.remember_many(["oak", {"text": "elm", "vector": vector}])
    memory.remember("oak")
    for call in (lambda: memory.search(vector), lambda: memory.remember("elm", vector=vector)):
        with pytest.raises(ModelMismatchError, match="MiniLM"):
            call()
    assert memory.count() == 1


@pytest.mark.parametrize("dimensions", [16, 9])
def test_reembed_moves_the_whole_store(open_memory, dimensions):
    memory, stale = open_memory(embedder=Seeded()), open_memory(embedder=Seeded())
    alice = memory.collection("alice")
    alice.remember("oak")
    memory.remember("elm")
    memory.put([Draft(text="", origin="document"), Draft(text="{}", origin="item", embedded=[])])
    before = memory.list()
    assert finds(alice, "oak")
    assert finds(stale, "elm")

    assert memory.reembed(Seeded(dimensions, seed=1)) == 4
    assert memory.list() == before
    assert finds(alice, "oak")
    assert finds(open_memory(embedder=Seeded(dimensions, seed=1)), "elm")
    assert memory.search("{}", filter={"@origin": "item"}) == []
    for call in (stale.search, stale.remember):
        with pytest.raises(ModelMismatchError):
            call("elm")


def test_only_the_root_reembeds(memory):
    with pytest.raises(InvalidInputError, match="reembed"):
        memory.collection("default").reembed(Seeded())


@pytest.mark.parametrize(("fault", "error"), [(OSError(), ModelError), (KeyboardInterrupt(), KeyboardInterrupt)])
@pytest.mark.parametrize("then", [NEW, {**NEW, "seed": 1}], ids=["resumed", "another"])
def test_an_interrupted_reembed_leaves_the_old_model_in_use(open_memory, fault, error, then):
    memory = open_memory(embedder=Seeded())
    first, *_ = memory.remember_many(NOTES)
    with pytest.raises(error):
        memory.reembed(Faulty(NOTES[-1], fault, **NEW))
    assert finds(memory, NOTES[0], NOTES[-1])
    assert finds(open_memory(embedder=Seeded()), NOTES[0], NOTES[-1])

    memory.update(first.id, text="edited")
    calls = []
    memory.reembed(Seeded(**then), progress=lambda *call: calls.append(call))
    assert finds(memory, "edited", NOTES[1], NOTES[-1])
    assert calls[-1] == (600, 600)


def test_writes_during_a_reembed_get_the_new_model(open_memory):
    memory, other = open_memory(embedder=Seeded()), open_memory(embedder=Seeded())
    memory.remember_many({"id": note, "text": note} for note in NOTES)

    def write_once(done, total):
        if other.forget(NOTES[1]):
            other.update(NOTES[0], text="edited")
            other.remember("added")

    memory.reembed(Seeded(**NEW), progress=write_once)
    assert finds(memory, "edited", "added", NOTES[-1])
    assert len(memory.search("all", 1000)) == 600


def test_a_write_that_a_reembed_overtakes_is_refused(open_memory):
    memory = open_memory(embedder=Seeded())
    memory.remember("oak")
    with pytest.raises(ModelMismatchError):
        memory.remember_many(["elm"], progress=lambda *_: open_memory().reembed(Seeded(seed=1)))
    assert memory.count() == 1
