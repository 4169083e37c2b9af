import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from stubs import Seeded
from textmemory import HashEmbedder, InvalidInputError, ModelError, TextMemory


def test_each_user_gets_a_collection_with_their_ids_times_and_metadata(quick, samples):
    imported = quick.import_file(samples / "mem0.json")
    assert (imported.format, imported.counts, imported.collections) == ("mem0", {"note": 3}, ("alice", "bob"))
    given = json.loads((samples / "mem0.json").read_text())[0]["results"][0]
    tea, permit = quick.collection("alice").list()
    assert (tea.id, tea.text, tea.at) == (given["id"], "Likes green tea", datetime.fromisoformat(given["created_at"]))
    assert tea.metadata.items() >= {"topic": "food", "rank": 2, "agent_id": "chef"}.items()
    assert permit.expires_at == datetime(2099, 3, 15, tzinfo=UTC)
    assert [note.text for note in quick.collection("bob").list()] == ["Is allergic to peanuts"]
    assert quick.import_file(samples / "mem0.json").overwritten == 3
    assert (quick.collection("alice").count(), quick.count()) == (2, 0)


def test_a_users_collection_takes_no_one_elses_memories(quick, samples, save):
    with pytest.raises(InvalidInputError, match="the user 'bob'"):
        quick.collection("alice").import_file(samples / "mem0.json")
    assert quick.collections() == []
    path = save("own.json", [{"memory": "Tea", "user_id": "alice"}, {"memory": "Be brief", "agent_id": "chef"}])
    assert quick.collection("alice").import_file(path).collections == ("alice",)


def test_a_failure_at_the_second_user_undoes_the_first(samples, path):
    class Failing(HashEmbedder):
        def embed(self, texts):
            if any("peanuts" in text for text in texts):
                raise ConnectionError
            return super().embed(texts)

    with TextMemory(path, embedder=Failing()) as memory:
        with pytest.raises(ModelError):
            memory.import_file(samples / "mem0.json")
        assert memory.collections() == []


def test_a_bad_memory_is_named(save, refused):
    refused(save("all.json", {"results": [{"memory": "Tea"}, {"memory": "Rye", "created_at": "soon"}]}), "memory 2")


def test_no_lock_is_held_while_several_users_are_embedded(path, tmp_path):
    class Writing(Seeded):
        def embed(self, texts):
            with closing(sqlite3.connect(path, timeout=0)) as db:
                db.execute("BEGIN IMMEDIATE")
            return super().embed(texts)

    file = tmp_path / "mem0.json"
    file.write_text(json.dumps({"results": [{"memory": "Likes tea", "user_id": user} for user in ("ana", "ben")]}))
    with TextMemory(path, embedder=Writing()) as memory:
        assert memory.import_file(file).collections == ("ana", "ben")
