"""Any run of calls leaves the memory as it leaves a plain dict."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from stubs import Seeded, ids, say
from textmemory import Draft, InvalidInputError, NotFoundError, TextMemory

USERS = ("default", "bob")
users, note_ids, turn_ids = st.sampled_from(USERS), st.sampled_from("abcd"), st.sampled_from("wxyz")
words = st.sampled_from(["oak", "ash tree", "Zürich", "我的猫", "it's 100%"])
ranks = st.integers(0, 2)
PAST = "2000-01-01"


def row(text, rank, origin="note", expired=False):
    return {"text": text, "rank": rank, "origin": origin, "expired": expired}


class Machine(RuleBasedStateMachine):
    """Two memories share a file, so each must also notice what the other does."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path, self.backup = Path(self.folder.name, "0.db"), Path(self.folder.name, "backup.jsonl")
        self.rows, self.forgotten = defaultdict(dict), defaultdict(set)
        self.embedder, self.memories = Seeded(), []

    def teardown(self):
        self.close()
        self.folder.cleanup()

    def close(self):
        for memory in self.memories:
            memory.close()

    def of(self, user):
        self.memories.reverse()
        return self.memories[0].collection(user)

    @initialize()
    def open(self):
        self.close()
        self.memories = [TextMemory(self.path, embedder=self.embedder, extractor=None) for _ in range(2)]

    @rule()
    def reopen(self):
        self.open()

    @rule(user=users, id=note_ids, text=words, rank=ranks, expired=st.booleans())
    def remember(self, user, id, text, rank, expired):
        self.of(user).remember(text, id=id, metadata={"rank": rank}, expires_at=PAST if expired else None)
        self.rows[user][id] = row(text, rank, expired=expired)

    @rule(user=users, notes=st.lists(st.tuples(note_ids, words, ranks), max_size=4), spoiled=st.booleans())
    def remember_many(self, user, notes, spoiled):
        items = [{"id": id, "text": text, "metadata": {"rank": rank}} for id, text, rank in notes]
        if spoiled:
            with pytest.raises(InvalidInputError):
                self.of(user).remember_many([*items, " "])
        else:
            self.of(user).remember_many(items)
            self.rows[user].update((id, row(text, rank)) for id, text, rank in notes)

    @rule(user=users, id=note_ids, erase=note_ids, text=words, rank=ranks)
    def put(self, user, id, erase, text, rank):
        self.of(user).put([Draft(text=text, id=id, origin="document", metadata={"rank": rank})], erase=[erase])
        if erase != id:
            self.rows[user].pop(erase, None)
        self.rows[user][id] = row(text, rank, "document")

    @rule(user=users, id=turn_ids, text=words, rank=ranks)
    def observe(self, user, id, text, rank):
        self.of(user).observe([say(text, id)], metadata={"rank": rank})
        if id not in self.forgotten[user] and self.rows[user].get(id, {}).get("text") != text:
            self.rows[user][id] = row(text, rank, "turn")

    @rule(user=users, text=words, rank=ranks)
    def summarize_and_forget(self, user, text, rank):
        memory = self.of(user)
        episodes = memory.summarize(
            [say(f"I planted {text} in my garden last week.")], metadata={"rank": rank}
        ).episodes
        assert memory.forget(*ids(episodes)) == len(episodes) == 1

    @rule(user=users, id=note_ids | turn_ids, text=words)
    def update(self, user, id, text):
        if id in self.rows[user]:
            self.of(user).update(id, text=text)
            self.rows[user][id]["text"] = text
        else:
            with pytest.raises(NotFoundError):
                self.of(user).update(id, text=text)

    @rule(user=users, named=st.sets(note_ids | turn_ids, max_size=3), rank=st.none() | ranks)
    def forget(self, user, named, rank):
        rows = self.rows[user]
        gone = [id for id in rows if (id in named if named else rank is not None) and rank in (None, rows[id]["rank"])]
        assert self.of(user).forget(*named, filter=None if rank is None else {"rank": rank}) == len(gone)
        self.forgotten[user] |= {id for id in gone if rows.pop(id)["origin"] == "turn"}

    @rule(user=users)
    def clear(self, user):
        assert self.of(user).clear() == len(self.rows.pop(user, {}))
        self.forgotten.pop(user, None)

    @rule(user=users)
    def consolidate_and_restore(self, user):
        for merge in self.of(user).consolidate().merges:
            assert set(ids(self.of(user).history(merge.record.id))) == {merge.record.id, *ids(merge.parts)}
            assert set(ids(self.of(user).restore(merge.record.id))) == set(ids(merge.parts))

    @rule(dimensions=st.sampled_from([8, 16]), seed=ranks)
    def reembed(self, dimensions, seed):
        self.embedder = Seeded(dimensions, name=f"seed {seed}", seed=seed)
        assert self.memories[0].reembed(self.embedder) == sum(map(len, self.rows.values()))
        self.memories[1].close()
        self.memories[1] = TextMemory(self.path, embedder=self.embedder, extractor=None)

    @rule(by_file=st.booleans())
    def move(self, by_file):
        self.path = self.path.with_stem(str(int(self.path.stem) + 1))
        with TextMemory(self.path, embedder=self.embedder) as target:
            if by_file:
                assert self.memories[0].export(self.backup) == target.load(self.backup)
            else:
                self.memories[0].copy_to(target)
        self.open()

    def current(self, user):
        return {id: each for id, each in self.rows[user].items() if not each["expired"]}

    @rule(user=users, query=words, rank=ranks)
    def every_search_finds_what_matches(self, user, query, rank):
        memory, where = self.of(user), {"rank": {"$gte": rank}}
        wanted = {id for id, each in self.current(user).items() if each["rank"] >= rank}
        for search in (memory.search, memory.search_diverse, memory.search_hybrid):
            assert sorted(ids(search(query, 20, filter=where))) == sorted(wanted)
        assert set(ids(memory.recall(query, 20, filter=where))) <= wanted
        assert (memory.best(query, filter=where) is None) == (not wanted)
        assert wanted or not memory.context(query, filter=where)

    @invariant()
    def agrees_with_the_dict(self):
        for memory in self.memories:
            assert memory.collections() == sorted(user for user in USERS if self.rows[user])
            for user in USERS:
                handle, current = memory.collection(user), self.current(user)
                stored = handle.get_many("abcdwxyz"[n] for n in range(8))
                found = {r.id: row(r.text, r.metadata["rank"], r.origin, bool(r.expires_at)) for r in stored}
                assert found == self.rows[user]
                assert (ids(handle.list()), handle.count()) == (list(current), len(current))
                cosines = {id: self.cosine("oak", each["text"]) for id, each in current.items()}
                hits = handle.search("oak", 20)
                assert {hit.record.id: hit.similarity for hit in hits} == pytest.approx(cosines, abs=1e-5)

    def cosine(self, *pair):
        a, b = map(self.embedder.vector, pair)
        return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def test_the_memory_behaves_as_a_dict(rounds):
    chosen = settings(
        max_examples=rounds(12, 200),
        stateful_step_count=30,
        deadline=None,
        derandomize=True,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Machine, settings=chosen)
