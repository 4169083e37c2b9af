import random

import numpy as np
import pytest

from stubs import Seeded, ids, say
from textmemory import Draft, HashEmbedder, TextMemory
from textmemory.filters.parse import parse
from textmemory.stores.postgres import indexes
from textmemory.stores.postgres.conditions import condition
from textmemory.stores.postgres.database import Database

WORDS = [f"{start}{end}" for start in ("oak", "elm", "fir", "ash", "yew") for end in ("wood", "leaf", "root", "bark")]


def test_ranking_equals_that_of_sqlite(url):
    def sentence(rng):
        return " ".join(rng.choices(WORDS, range(1, 21), k=rng.randrange(2, 30)))

    def answers(location):
        rng = random.Random(0)
        with TextMemory(location, embedder=Seeded(32)) as memory:
            memory.collection("other").remember_many(WORDS[:3] * 50)
            for day in range(1, 21):
                turns = [{**say(sentence(rng)), "id": f"{day}-{n}", "name": "AB"[n % 2] + "nn"} for n in range(25)]
                memory.observe(turns, session=str(day), at=f"2024-03-{day:02}")
            memory.forget("3-3", "7-0")
            queries = ["oakwood elmleaf", "What did Ann say of firbark?", "ashroot on 5 March 2024"]
            hits = [hit for query in queries for hit in memory.recall(query, 80, at="2024-04-01")]
            return hits + memory.search_hybrid("oakwood oakleaf elmroot", 10, alpha=0)

    def records(hits):
        """A fact's id is random."""
        return [(hit.record.sources or hit.record.id, hit.record.sequence, hit.record.text) for hit in hits]

    found, expected = answers(url), answers(None)
    assert {hit.record.origin for hit in found} == {"turn", "fact"}
    assert records(found) == records(expected)
    assert [hit.score for hit in found] == pytest.approx([hit.score for hit in expected], abs=1e-4)


def test_a_recall_takes_few_round_trips(memory, monkeypatch):
    memory.observe([say(f"{word} number {n}") for n in range(20) for word in WORDS])
    queries, fetch = [], Database.fetch
    monkeypatch.setattr(Database, "fetch", lambda *call: queries.append(call) or fetch(*call))
    assert len(memory.recall("oakwood yesterday")) == 5
    assert 0 < len(queries) <= 6


def test_common_filters_run_wholly_in_the_engine():
    where = {"topic": {"$in": ["a", 1, None]}, "rank": {"$gte": 2.5}, "gone": {"$exists": False}, "@role": "user"}
    assert condition(parse(where)).exact


def test_the_longest_names_and_widest_vectors(url):
    name = "\0" + "".join(chr(0x20000 + 37 * n) for n in range(999))
    with TextMemory(url, embedder=Seeded(16_000)) as root:
        memory = root.collection(name)
        memory.observe([{**say("a\0b"), "id": name, "name": name}], session=name, metadata={name: name})
        memory.put([Draft(text="wide", origin="document", embedded=["one", "two"])])
        assert root.collections() == [name]
        assert ids(memory.recall("a", filter={name: name, "@session": name, "@speaker": name})) == [name]
        assert memory.search("two")[0].similarity == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("partitions", [1, 3])
def test_a_large_collection_gets_a_graph_and_still_fills_k(url, sql, monkeypatch, partitions):
    def own_indexes():
        query = "SELECT indexname FROM pg_indexes WHERE schemaname = current_schema AND indexname LIKE 'large%'"
        return sorted(name.rpartition("_")[2] for (name,) in sql(query))

    monkeypatch.setattr(indexes, "LARGE", 1000)
    location, rng = f"{url}&partitions={partitions}", np.random.default_rng(0)
    with TextMemory(location, embedder=Seeded(8)) as memory:
        memory.remember_many({"text": f"note {n}", "metadata": {"n": n}} for n in range(3000))
        memory.put([Draft(id="long", text="long", origin="document", embedded=[f"part {n}" for n in range(100)])])
        memory.collection("small").remember("note 5")
        memory.flush()
        assert own_indexes() == ["0", "terms"]
        for query in rng.normal(size=(5, 8)):
            for filter in (None, {"n": {"$lt": 1500}}, {"n": {"$in": [1, 2, 3]}}, lambda r: r.text.endswith("77")):
                assert ids(memory.search(query, 5, filter=filter)) == ids(
                    memory.search(query, 5, filter=filter, exact=True)
                )
        assert memory.recall("note 77")[0].record.text == "note 77"

        scans = """SELECT sum(idx_scan) FROM pg_stat_user_indexes
                   WHERE schemaname = current_schema AND indexrelname ~ '^large.*_0$'"""
        memory._scope.store._database.fetch("SELECT 1 FROM pg_stat_force_next_flush()")
        assert sql(scans).fetchone()[0] > 0

        memory.reembed(HashEmbedder())
        memory.flush()
        assert own_indexes() == ["1", "terms"]
        assert sql("SELECT DISTINCT generation FROM vectors").fetchall() == [(1,)]
        memory.clear()
        memory.flush()
        assert own_indexes() == []


def test_erasing_leaves_no_rows(memory, sql):
    def rows(*tables):
        return [sql(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables]

    memory.observe([{**say("I live in Oslo."), "id": "turn", "name": "Ann"}])
    memory.forget("turn")
    assert rows("records", "vectors", "speakers") == [0, 0, 0]
    assert sql("SELECT size, counted, length FROM collections").fetchall() == [(0, 0, 0)]
    memory.clear()
    assert rows("marks", "collections") == [0, 0]
