import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from stubs import Scripted, Seeded, extracts, facts, ids, say, texts
from textmemory import HashEmbedder, TextMemory
from textmemory.index.shortlist import WORTH_IT, Shortlist


def test_four_processes_of_eight_threads_write_recall_and_erase(path, fork, rounds):
    count = rounds(4, 40)

    def churn(memory, who):
        for n in range(count):
            id = f"{who}n{n}"
            memory.remember(f"note {id}", id=id)
            assert id in ids(memory.recall(f"note {id}", filter={"@id": id}))
            if n % 2:
                assert memory.forget(id) == 1
                memory.collection("erased").remember(id)
            erased = texts(memory.collection("erased").list(newest_first=True, limit=30))  # by any process
            hits = memory.recall(f"note {' '.join(erased)}", 20)
            assert not set(ids(hits)) & set(erased)
            assert texts(hits) == [f"note {id}" for id in ids(hits)]

    def process(number):
        with TextMemory(path, embedder=HashEmbedder(64)) as memory, ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda thread: churn(memory, f"p{number}t{thread}"), range(8)))

    children = [fork(process, number) for number in range(4)]
    assert [child.wait() for child in children] == [0] * 4
    with TextMemory(path, embedder=HashEmbedder(64)) as memory:
        kept = {f"p{p}t{t}n{n}" for p in range(4) for t in range(8) for n in range(0, count, 2)}
        assert set(ids(memory.list())) == set(ids(memory.search("note", 10_000))) == kept


@pytest.mark.parametrize("on_file", [False, True])
def test_forks_while_threads_write_and_search(path, fork, rounds, on_file):
    done, count = threading.Event(), rounds(4, 40)

    def churn():
        stored = []
        while not done.wait(0.001):
            stored.append(memory.remember("parent").id)
            memory.recall("parent")
        return stored

    def child(n):
        memory.remember(f"child {n}", id=str(n))
        assert ids(memory.search(f"child {n}", 1)) == [str(n)]
        memory.close()

    with TextMemory(path if on_file else None, embedder=Seeded()) as memory, ThreadPoolExecutor(3) as pool:
        threads = [pool.submit(churn) for _ in range(3)]
        try:
            assert [fork(child, n).wait() for n in range(count)] == [0] * count
        finally:
            done.set()
        parents = {id for thread in threads for id in thread.result()}
        assert set(ids(memory.list())) == parents | {str(n) for n in range(count) if on_file}


def test_a_child_goes_on_after_its_parent_closes(path, fork):
    def child():
        while not path.with_name("closed").exists():
            memory.remember("early", id="early")
        memory.remember("late")

    with TextMemory(path, embedder=Seeded()) as memory:
        memory.remember("parent")
        worker = fork(child)
    path.with_name("closed").touch()
    assert worker.wait() == 0
    with TextMemory(path) as memory:
        assert {"parent", "late"} <= set(texts(memory.list()))


def test_a_fork_with_the_default_model_in_use(memory, fork):
    def child():
        memory.remember("My dog is called Rex.")
        assert texts(memory.recall("Which pet do I have?", 1)) == ["My dog is called Rex."]

    memory.remember_many(f"The invoice {n} is due." for n in range(40))
    assert memory.recall("bills")
    assert fork(child).wait() == 0
    assert texts(memory.recall("Which pet do I have?", 1)) == ["My dog is called Rex."]


def test_a_fork_while_extraction_runs(path, fork):
    asked, answer = threading.Event(), threading.Event()

    def slow():
        asked.set()
        answer.wait(60)
        return extracts("The user keeps bees.")

    def child():
        memory.flush()  # the parent's work is not the child's to wait for
        assert memory.observe([say("I play the cello.")]).result().added
        memory.close()

    with TextMemory(path, embedder=Seeded(), llm=Scripted(slow, extracts("The user plays the cello."))) as memory:
        observation = memory.observe([say("I keep bees.")])
        assert asked.wait(60)
        status = fork(child).wait()
        answer.set()
        assert (status, observation.result().failed) == (0, [])
        assert sorted(facts(memory)) == ["The user keeps bees.", "The user plays the cello."]


def test_a_fork_while_a_shortlist_is_built(path, fork, monkeypatch):
    building, go_on, build = threading.Event(), threading.Event(), Shortlist._build
    vectors = np.random.default_rng(0).normal(size=(max(WORTH_IT, 20_000), 8))

    def held_build(*args):
        building.set()
        go_on.wait(60)
        build(*args)

    def find():
        for _ in range(2):
            assert texts(memory.search(vectors[7], 1)) == ["7"]
            memory.flush()

    def child():
        monkeypatch.undo()
        find()
        memory.close()

    monkeypatch.setattr(Shortlist, "_build", held_build)
    with TextMemory(path) as memory:
        memory.remember_many({"text": str(n), "vector": vector} for n, vector in enumerate(vectors))
        memory.search(vectors[0])
        assert building.wait(60)
        worker = fork(child)
        go_on.set()
        find()
        assert worker.wait() == 0
