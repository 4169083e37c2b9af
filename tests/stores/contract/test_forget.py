import pytest

from stubs import TURNS, Seeded, ids, say


@pytest.fixture
def trees(memory):
    memory.remember_many(
        {"id": tree, "text": tree, "metadata": {"n": n}} for n, tree in enumerate(["oak", "elm", "ash"])
    )
    return memory


def test_forget_counts_what_went(trees):
    assert trees.forget("oak", "oak", "unknown") == 1
    assert trees.forget("oak") == 0
    assert trees.get("oak") is None


@pytest.mark.parametrize("filter", [None, {}, {"$and": []}, {"$or": []}, {"n": {"$in": []}}])
def test_naming_nothing_erases_nothing(trees, filter):
    assert trees.forget(filter=filter) == 0
    assert trees.count() == 3


def test_ids_and_a_filter_must_both_hold(trees):
    assert trees.forget("oak", "elm", filter={"n": {"$gte": 1}}) == 1
    assert ids(trees.list()) == ["oak", "ash"]


def test_a_filter_reaches_expired_records(trees):
    trees.update("oak", expires_at="2001-01-01")
    assert trees.forget(filter={"@text": {"$contains": "a"}}) == 2
    assert ids(trees.get_many(["oak", "elm", "ash"])) == ["elm"]


def test_a_filter_that_raises_erases_nothing(trees):
    with pytest.raises(ZeroDivisionError):
        trees.forget(filter=lambda record: 1 / (2 - record.metadata["n"]))
    assert trees.count() == 3


def test_vectors_go_with_their_records(open_memory):
    memory = open_memory(embedder=Seeded())
    memory.remember_many({"id": f"n{n}", "text": f"n{n}"} for n in range(10))
    gone = ids(memory.search("query", 3))
    memory.forget(*gone)
    memory.remember("n10", id="n10")
    for opened in (memory, open_memory(embedder=Seeded())):
        assert len(set(ids(opened.search("query", 5))) - set(gone)) == 5
        for record in opened.list():
            assert ids(opened.search(record.text, 1)) == [record.id]


def test_a_forgotten_turn_stays_forgotten_until_clear(open_memory):
    memory, chat = open_memory(), [say("hello", "m1"), say("hi", "m2", "assistant")]
    memory.observe(chat)
    assert memory.forget("m1") == 1
    outcome = open_memory().observe(chat).result()
    assert [(skip.id, skip.reason) for skip in outcome.skipped] == [("m1", "forgotten"), ("m2", "already observed")]
    assert ids(memory.list(filter=TURNS)) == ["m2"]
    memory.clear()
    assert ids(memory.observe(chat).result().turns) == ["m1", "m2"]


def test_a_forgotten_note_id_can_be_used_again(trees):
    trees.forget("oak")
    trees.remember("fir", id="oak")
    assert ids(trees.list()) == ["elm", "ash", "oak"]
