from datetime import UTC, date, datetime, timedelta, timezone

import pytest

from stubs import Faulty, Seeded, ids, texts
from textmemory import Draft, InvalidInputError, ModelError, NotFoundError

PAST, FUTURE = datetime(2001, 1, 1, tzinfo=UTC), datetime(2999, 1, 1, tzinfo=UTC)


def test_every_field_comes_back(open_memory):
    fields = {"id": "n", "description": "why", "kind": "procedural", "importance": "high", "category": "food"}
    stored = open_memory().remember("Cultivo tomates en el balcón 🍅", at=PAST, expires_at=FUTURE, **fields)
    assert open_memory().get("n") == stored
    assert stored.model_dump(include={*fields, "at", "origin"}) == {**fields, "at": PAST, "origin": "note"}


@pytest.mark.parametrize(
    "metadata",
    [
        {"kind": "Pref", "content": {"drink": "cocoa", "none": None, "list": [1, 1.0, True, "1", [], {}]}},
        {"day": date(2024, 2, 29), "naive": datetime(2024, 1, 1, 9), "in": [{"aware": PAST}]},
        {"$date": "not a date"},
        {"a": {"$datetime": "2024-01-01"}, "$$b": "$5", "": "", "a.b": 1},
        {"big": 2**200, "tiny": 5e-324, "third": 1 / 3, "nul": "a\0b", "price": '"$5"'},
    ],
)
def test_metadata_comes_back_untouched(memory, metadata):
    memory.remember("flint", id="n", metadata=metadata)
    assert repr(memory.get("n").metadata) == repr(metadata)


@pytest.mark.parametrize("name", ["'; DROP TABLE records; --", "a\0b", "%_", " ", "記憶/../x", "x" * 1000])
def test_any_string_is_a_name(memory, name):
    handle = memory.collection(name)
    handle.remember(f"about {name}", id=name, metadata={name: name})
    handle.remember("other", id="a")
    assert ids(handle.list(filter={name: name, "@id": name})) == [name]
    assert memory.collections() == [name]
    assert handle.forget(name) == 1


def test_times_are_utc(memory):
    nine = datetime(2024, 1, 1, 9, tzinfo=UTC)
    for at in (datetime(2024, 1, 1, 9), "2024-01-01T09:00Z", nine.astimezone(timezone(timedelta(hours=5)))):
        assert memory.get(memory.remember("x", at=at).id).at.isoformat() == nine.isoformat()


def test_an_id_is_replaced_in_its_place(memory):
    first = memory.remember("harbour tides", id="a", metadata={"old": 1})
    memory.remember("elm", id="b")
    assert ids(memory.search("harbour tides", 1)) == ["a"]
    second = memory.remember("bread recipe", id="a")
    assert texts(memory.list()) == ["bread recipe", "elm"]
    assert (second.metadata, second.created_at) == ({}, first.created_at)
    assert memory.search("harbour tides", min_similarity=0.5) == []
    assert memory.search_hybrid("harbour", alpha=0) == []


def test_the_last_of_one_id_in_a_batch_wins(memory):
    memory.remember_many([{"id": "a", "text": "one"}, "two", {"id": "a", "text": "three"}])
    assert texts(memory.list()) == ["three", "two"]


def test_equal_notes_are_both_kept(memory):
    memory.remember_many(["same", "same"])
    assert memory.count() == 2


@pytest.mark.parametrize("filter", [None, {"@origin": "note"}, {"n": {"$gte": 0}}, lambda record: True])
def test_order_and_paging(memory, filter):
    made = ids(memory.remember_many({"text": f"note {n}", "metadata": {"n": n}, "at": PAST} for n in range(200)))
    assert ids(memory.list(filter=filter)) == made
    assert ids(memory.list(filter=filter, offset=30, limit=140)) == made[30:170]
    assert ids(memory.list(filter=filter, offset=3, newest_first=True)) == made[::-1][3:]
    assert memory.list(filter=filter, limit=0) == memory.list(filter=filter, offset=10**30, limit=10**30) == []


def test_get_many_keeps_the_order_asked_for(memory):
    made = ids(memory.remember_many(f"note {n}" for n in range(600)))
    assert ids(memory.get_many(["unknown", *made[::-1]])) == made[::-1]
    assert memory.get("unknown") is None


def test_update_changes_only_what_is_named(open_memory):
    embedder = Seeded()
    memory = open_memory(embedder=embedder)
    old = memory.remember("oak", id="a", metadata={"n": 1}, category="trees", description="why")
    embedder.seen.clear()
    new = memory.update("a", importance="high", category=None)
    assert new == memory.get("a")
    assert new == old.model_copy(update={"importance": "high", "category": None, "updated_at": new.updated_at})
    assert embedder.seen == []
    assert memory.search("oak")[0].similarity == 1

    assert memory.update("a", text="elm").metadata == {"n": 1}
    assert memory.search("elm")[0].similarity == 1


def test_update_needs_a_record(memory):
    with pytest.raises(NotFoundError, match="ghost"):
        memory.update("ghost", text="x")
    assert memory.count() == 0


def test_an_expired_record_is_read_only_by_get(memory):
    memory.remember("old ticket", id="old", expires_at=PAST)
    memory.remember("new ticket", id="new", expires_at=FUTURE)
    for read in (memory.search, memory.search_diverse, memory.search_hybrid, memory.recall):
        assert ids(read("old ticket")) == ["new"]
    assert (ids(memory.list()), memory.count(), memory.get("old").text) == (["new"], 1, "old ticket")
    memory.update("old", expires_at=None)
    assert ids(memory.search("old ticket")) == ["old", "new"]


def test_a_record_expires_while_the_index_is_loaded(memory, monkeypatch):
    memory.remember("ticket", expires_at=FUTURE)
    assert memory.search("ticket")
    monkeypatch.setattr("textmemory.read.search.now", lambda: FUTURE)
    assert memory.search("ticket") == []


@pytest.mark.parametrize(
    "fault",
    [
        OSError("down"),
        lambda vectors: vectors[:2],
        lambda vectors: [vector * float("nan") for vector in vectors],
        lambda vectors: [vector[:3] for vector in vectors],
        lambda vectors: [*vectors[:2], [1.0]],
        lambda vectors: None,
    ],
)
def test_a_failing_embedder_writes_nothing(open_memory, fault):
    notes = ["Grows leeks", "Grows kale", "Grows beets"]
    with pytest.raises(ModelError, match="seeded"):
        open_memory(embedder=Faulty("Grows kale", fault)).remember_many(notes)
    memory = open_memory(embedder=Seeded())
    memory.remember_many(notes)
    assert texts(memory.list()) == notes


def test_progress_counts_up_to_the_total(memory):
    calls = []
    memory.remember_many([f"note {n}" for n in range(600)], progress=lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert calls[-1] == (600, 600)


def test_put_stores_and_erases_together(memory):
    memory.remember("old", id="old")
    page = Draft(text="", id="page", origin="document", extra={"parent": "pdf"})
    with pytest.raises(InvalidInputError, match="Item 1"):
        memory.put([page, Draft(text=" ")], erase=["old"])
    assert ids(memory.list()) == ["old"]
    memory.put([page], erase=["old", "unknown"])
    assert ids(memory.list()) == ids(memory.list(filter={"@extra.parent": "pdf"})) == ["page"]
    assert memory.search("anything") == []
