import pytest

from stubs import ids, say
from textmemory import InvalidInputError


def test_an_unknown_collection_is_empty(memory):
    for _ in ("in an empty store", "beside another"):
        nobody = memory.collection("nobody")
        for read in (nobody.search, nobody.search_diverse, nobody.search_hybrid, nobody.recall):
            assert read("oak") == []
        assert (nobody.list(), nobody.get("a"), nobody.best("oak"), nobody.context("oak")) == ([], None, None, "")
        assert nobody.count() == nobody.forget("a") == nobody.clear() == 0
        memory.remember("oak", id="a")
    assert memory.collections() == ["default"]


def test_one_id_in_many_collections(memory):
    names = ["Alice", "alice", "alice ", "alice/x", "default"]
    for name in names:
        memory.collection(name).remember("Prefers aisle seats", id="seat", metadata={"of": name})
    assert memory.collections() == names
    memory.collection("alice").update("seat", text="Prefers windows")
    memory.collection("alice").forget("seat")
    for name in set(names) - {"alice"}:
        handle = memory.collection(name)
        for read in (handle.search, handle.search_hybrid, handle.recall):
            assert [hit.record.metadata for hit in read("aisle seats")] == [{"of": name}]


def test_clear_erases_one_collection(open_memory):
    memory = open_memory()
    for name in ("default", "u1", "u2"):
        memory.collection(name).remember("Prefers aisle seats", id="seat")
        assert memory.collection(name).search("seats")
    assert memory.collection("u1").clear() == memory.clear() == 1
    for opened in (memory, open_memory()):
        assert opened.collections() == ["u2"]
        assert opened.collection("u1").search("seats") == []
        assert ids(opened.collection("u2").search("seats")) == ["seat"]


@pytest.mark.parametrize("name", [None, "", 7])
def test_a_missing_name_is_never_a_shared_collection(memory, name):
    with pytest.raises(InvalidInputError, match="collection"):
        memory.collection(name)


def test_handles_do_not_nest_or_close(memory):
    with memory.collection("a").collection("b") as handle:
        handle.remember("oak")
    assert memory.collection("b").count() == 1


def test_a_forgotten_message_id_is_free_in_other_collections(memory):
    memory.observe([say("hello", "m")])
    memory.forget("m")
    assert ids(memory.collection("other").observe([say("hello", "m")]).result().turns) == ["m"]
