"""Models that hang or fail, Ctrl-C, and cancelled tasks."""

import asyncio
import gc
import itertools
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from stubs import TURNS, Faulty, Scripted, Seeded, extracts, facts, ids, say, texts
from textmemory import ModelError, TextMemory

SLOW = "I keep bees."


class Gate:
    """Holds up whoever calls it, until it is opened."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self, passing=None):
        self.reached.set()
        assert self.opened.wait(60)
        return passing


def assert_usable_during(gate, memory, call):
    with ThreadPoolExecutor(2) as pool:
        try:
            held = pool.submit(call)
            assert gate.reached.wait(60)
            assert pool.submit(write_read_and_erase, memory).result(30)
        finally:
            gate.opened.set()
        held.result()


def write_read_and_erase(memory):
    id = memory.remember("quartz").id
    return id in ids(memory.recall("quartz")) and memory.forget(id) == 1


@pytest.mark.parametrize("on_file", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        lambda memory, _: memory.remember(SLOW),
        lambda memory, _: memory.observe([say(SLOW)]),
        lambda memory, _: memory.update("a", text=SLOW),
        lambda memory, _: memory.recall(SLOW),
        lambda memory, _: memory.context(SLOW),
        lambda memory, file: memory.import_file(file),
    ],
)
def test_a_hanging_embedder_holds_up_no_one_else(path, on_file, call):
    gate, file = Gate(), path.with_name("notes.csv")
    file.write_text(f"text\n{SLOW}\n")
    with TextMemory(path if on_file else None, embedder=Faulty(SLOW, gate), max_records=9) as memory:
        memory.remember("oak", id="a")
        assert_usable_during(gate, memory, lambda: call(memory, file))


def test_a_hanging_reembed_holds_up_no_one_else(path):
    gate = Gate()
    with TextMemory(path, embedder=Seeded()) as memory:
        memory.remember(SLOW)
        assert_usable_during(gate, memory, lambda: memory.reembed(Faulty(SLOW, gate, name="new")))


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        lambda memory: memory.observe([say(SLOW)]).result(),
        lambda memory: memory.summarize([say(SLOW)]),
        lambda memory: memory.consolidate(threshold=0),
    ],
)
def test_a_hanging_or_failing_llm_holds_up_no_one_else(path, call, fails):
    gate, reports = Gate(), []
    llm = Scripted(lambda: gate(ConnectionError("no route") if fails else extracts()))
    with TextMemory(path, embedder=Seeded(), llm=llm) as memory:
        notes = memory.remember_many({"text": text, "vector": [1] * 16} for text in ("I like tea.", "Tea is good."))
        assert_usable_during(gate, memory, lambda: reports.append(call(memory)))
        assert not fails or "no route" in reports[0].failed[0].reason
        assert memory.list(filter={"@origin": "note"}) == notes


def test_closing_leaves_a_hanging_llms_work_for_the_next_opening(path):
    gate, reply = Gate(), extracts("The user keeps bees.")
    memory = TextMemory(path, embedder=Seeded(), llm=Scripted(lambda: gate(reply)))
    observation = memory.observe([say(SLOW)])
    assert gate.reached.wait(60)
    with pytest.raises(TimeoutError):
        memory.flush(timeout=0.01)
    memory.close(timeout=0.01)
    gate.opened.set()
    assert "closed" in observation.result(60).failed[0].reason
    with TextMemory(path, embedder=Seeded(), llm=Scripted(reply)) as memory:
        memory.flush()
        assert facts(memory) == ["The user keeps bees."]


def test_a_failing_query_leaves_the_memory_usable():
    with TextMemory(embedder=Faulty(SLOW, OSError("no route"))) as memory:
        memory.remember("oak")
        for read in (memory.search, memory.recall, memory.context):
            with pytest.raises(ModelError, match="no route"):
                read(SLOW)
        assert write_read_and_erase(memory)


def interrupted(call, moment):
    """Raise KeyboardInterrupt at one of the points where Python looks for signals. False if the call has fewer."""
    points = itertools.count()

    def interrupt(frame, event, _):
        if event in ("call", "c_return") and next(points) == moment:
            raise KeyboardInterrupt

    try:
        sys.setprofile(interrupt)
        call()
    except KeyboardInterrupt as error:
        sys.last_value = error  # as a notebook keeps it, with all its frames
    except RuntimeError as error:  # what Python's own `Thread.start` can make of it
        assert isinstance(error.__context__, KeyboardInterrupt)
    finally:
        sys.setprofile(None)
    return next(points) > moment


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    "call",
    [
        lambda memory: memory.remember_many(["ash", "elm"]),
        lambda memory: memory.observe([say("ash"), say("elm")]),
        lambda memory: memory.search("oak"),
    ],
)
def test_ctrl_c_at_any_moment_leaves_the_memory_usable(path, rounds, call):
    with TextMemory(path, embedder=Seeded(), extractor=lambda _: []) as root, TextMemory(path) as other:
        for moment in itertools.count(0, rounds(17, 1)):
            memory = root.collection(str(moment))
            memory.remember("oak")
            if not interrupted(lambda memory=memory: call(memory), moment):
                break
            memory.remember("fir")
            stored = texts(other.collection(memory.name).list())
            assert stored in (["oak", "fir"], ["oak", "ash", "elm", "fir"]), moment
            assert sorted(texts(memory.search("oak", filter=lambda _: True))) == sorted(stored)
            root.flush(timeout=20)
        assert moment > 50
    sys.last_value = None
    gc.collect()  # while this test's filter of warnings holds


async def test_a_cancelled_write_ends_whole(path):
    gate = Gate()
    with TextMemory(path, embedder=Faulty(SLOW, gate)) as memory:
        task = asyncio.create_task(memory.aremember_many(["oak", SLOW]))
        assert await asyncio.to_thread(gate.reached.wait, 60)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert await memory.alist() == []
        gate.opened.set()
        while not (stored := await memory.alist()):
            await asyncio.sleep(0.001)
        assert texts(stored) == ["oak", SLOW]


async def test_cancelling_a_wait_does_not_cancel_extraction(path):
    gate = Gate()
    with TextMemory(path, embedder=Seeded(), llm=Scripted(lambda: gate(extracts("The user keeps bees.")))) as memory:
        observation = await memory.aobserve([say(SLOW)])
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(observation.aresult(), 0.01)
        gate.opened.set()
        assert texts((await observation.aresult()).added) == facts(memory) == ["The user keeps bees."]
        assert memory.count(filter=TURNS) == 1
