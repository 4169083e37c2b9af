"""Costs that must stay flat, each as a ratio within one run. Name some of them to run only those."""

import json
import logging
import sqlite3
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver

from langchain_textmemory import TextMemoryMiddleware
from textmemory import OnnxEmbedder, TextMemory
from workload import chat_turns, median_ms, questions, seconds, sentences, vectors

Pair = tuple[float, float]


class Quick(OnnxEmbedder):
    """The default model, except that while `is_loading` it gives ready vectors, so that large stores fill quickly."""

    is_loading = False

    def embed(self, texts: list[str]) -> Any:
        return vectors(len(texts), seed=hash(texts[0]) % 2**32) if self.is_loading else super().embed(texts)


def chat(memory: TextMemory, embedder: Quick, turns: int) -> list[str]:
    """Store turns, every tenth of which states a fact, and return the ids of those."""
    memory.check()
    embedder.is_loading = True
    said = [
        {"role": "assistant" if n % 10 else "user", "content": text if n % 10 else f"I own {n} goats.", "id": f"m{n}"}
        for n, text in enumerate(sentences(turns))
    ]
    for start in range(0, turns, 500):
        memory.observe(said[start : start + 500], session=f"s{start}")
    embedder.is_loading = False
    return [message["id"] for message in said[::10]]


def turn(memory: TextMemory, text: str) -> None:
    memory.context(text)
    memory.observe([{"role": "user", "content": text}, {"role": "assistant", "content": "Noted."}])


def thread(folder: Path) -> Pair:
    """The middleware's part of a turn, with 4,000 messages in a checkpointed thread against 100"""

    def cost(size: int) -> float:
        spent: list[float] = []

        class Timed(TextMemoryMiddleware):
            def wrap_model_call(self, request: Any, handler: Any) -> Any:
                inner, start = [], time.perf_counter()

                def timed(request: Any) -> Any:
                    inner.append(time.perf_counter())
                    response = handler(request)
                    inner.append(time.perf_counter())
                    return response

                response = super().wrap_model_call(request, timed)
                spent.append(time.perf_counter() - start - (inner[1] - inner[0]))
                return response

            def after_agent(self, state: Any, runtime: Any) -> None:
                spent[-1] += seconds(lambda: TextMemoryMiddleware.after_agent(self, state, runtime))

        with TextMemory(folder / f"{size}.db", embedder=(embedder := Quick())) as memory:
            history = [(HumanMessage, AIMessage)[n % 2](text) for n, text in enumerate(sentences(size))]
            chat(memory, embedder, size)
            middleware: list[AgentMiddleware] = [Timed(memory, on_error="raise")]
            agent = create_agent(
                FakeListChatModel(responses=["Noted."]), middleware=middleware, checkpointer=InMemorySaver()
            )
            agent.update_state(config := {"configurable": {"thread_id": "s0"}}, {"messages": history})
            for question in questions(15):
                agent.invoke({"messages": [HumanMessage(question)]}, config)
        return 1000 * statistics.median(spent)

    return cost(4000), cost(100)


def eviction(folder: Path) -> Pair:
    """A write at `max_records`, at 10,000 against 1,000"""

    def cost(size: int) -> float:
        with TextMemory(folder / f"{size}.db", embedder=OnnxEmbedder(), max_records=size) as memory:
            memory.remember_many({"text": t, "vector": v} for t, v in zip(sentences(size), vectors(size), strict=True))
            return median_ms(memory.remember, sentences(100, seed=3))

    return cost(10_000), cost(1000)


def forget(folder: Path) -> Pair:
    """`forget` of one turn, at 50,000 turns against 5,000"""

    def cost(size: int) -> float:
        with TextMemory(folder / f"{size}.db", embedder=(embedder := Quick())) as memory:
            return median_ms(memory.forget, chat(memory, embedder, size)[100:160])

    return cost(50_000), cost(5000)


def paste(folder: Path) -> Pair:
    """A turn with a pasted log of 1 MB, against 10 KB"""

    def cost(size: int) -> float:
        lines = (f"12:{n % 60:02} INFO worker-{n % 9} job {n}: {text}" for n, text in enumerate(sentences(size // 100)))
        log = "\n".join(lines)[: size - 100]
        with TextMemory(folder / f"{size}.db") as memory:
            memory.check()
            return median_ms(lambda n: turn(memory.collection(str(n)), f"why is this slow?\n{log}"), range(5))

    return cost(1_000_000), cost(10_000)


def neighbours(folder: Path) -> Pair:
    """The slowest 1% of others' turns while a user of 50,000 is loaded, exported and forgotten from, against idle"""
    with TextMemory(folder / "shared.db", embedder=(embedder := Quick())) as memory:
        chat(memory.collection("large"), embedder, 50_000)
    with TextMemory(folder / "shared.db") as memory:
        large, numbers, texts = memory.collection("large"), count(), chat_turns(500)

        def slowest(goes_on: Callable[[list[float]], bool]) -> float:
            times: list[float] = []
            while goes_on(times):
                n = next(numbers)
                times.append(seconds(lambda n=n: turn(memory.collection(f"user{n % 50}"), texts[n % 500])))
            return 1000 * float(np.quantile(times, 0.99))

        def heavy() -> None:
            large.observe([{"role": "user", "content": "I moved to Ghent."}])
            large.context("Where do I live?")
            export = threading.Thread(target=large.export, args=[folder / "large.jsonl"])
            export.start()
            large.forget("m100")
            large.forget(filter={"@text": {"$contains": "own 770 goats"}})
            export.join()

        slowest(lambda times: len(times) < 50)
        idle = slowest(lambda times: len(times) < 300)
        (worker := threading.Thread(target=heavy)).start()
        return slowest(lambda _: worker.is_alive()), idle


def first_recall(folder: Path) -> Pair:
    """The first `recall` on 100,000 records, against the first `search`"""
    with TextMemory(folder / "large.db", embedder=OnnxEmbedder()) as memory:
        notes = zip(sentences(100_000), vectors(100_000), strict=True)
        memory.remember_many({"text": text, "vector": vector} for text, vector in notes)

    def cost(method: str) -> float:
        with TextMemory(folder / "large.db") as memory:
            memory.check()
            return 1000 * seconds(lambda: getattr(memory, method)("Who sold the piano?"))

    return min(cost("recall") for _ in range(3)), min(cost("search") for _ in range(3))


def context(folder: Path) -> Pair:
    """`context` on 10,000 turns, against embedding its query"""
    with TextMemory(folder / "chat.db", embedder=(embedder := Quick())) as memory:
        chat(memory, embedder, 10_000)
        memory.context("Hello")
        memory.flush()
        return median_ms(memory.context, questions(100)), median_ms(lambda q: embedder.embed([q]), questions(100))


def lock(folder: Path) -> Pair:
    """The longest hold of the write lock while 500 turns full of facts are imported, against the whole import"""
    towns, jobs = ("Graz", "Leeds", "Porto", "Lyon", "Ghent"), ("nurse", "welder", "baker", "pilot")
    told = (
        f"I live in {towns[n % 5]}. I work as a {jobs[n % 4]}. I own {n} goats. {s}"
        for n, s in enumerate(sentences(500))
    )
    (file := folder / "chat.json").write_text(json.dumps([{"role": "user", "content": text} for text in told]))
    with TextMemory(folder / "memory.db") as memory:
        memory.remember("Keeps bees.")
        waits, start = [], time.perf_counter()
        with ThreadPoolExecutor() as pool, closing(sqlite3.connect(folder / "memory.db", timeout=0)) as db:
            work, free = pool.submit(memory.import_file, file), time.perf_counter()
            while not work.done():
                with suppress(sqlite3.OperationalError):
                    db.executescript("BEGIN IMMEDIATE; ROLLBACK")
                    waits.append(time.perf_counter() - free)
                    free = time.perf_counter()
                time.sleep(0.001)
            work.result()
        return 1000 * max([*waits, time.perf_counter() - free]), 1000 * (time.perf_counter() - start)


def main() -> None:
    logging.getLogger("textmemory").setLevel(logging.ERROR)
    print("| Work | ms | Against, ms | Ratio |\n|---|---|---|---|")
    for work in (context, thread, eviction, forget, paste, neighbours, first_recall, lock):
        if work.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder:
                one, other = work(Path(folder))
            print(f"| {work.__doc__} | {one:,.1f} | {other:,.1f} | {one / other:.1f} |", flush=True)


if __name__ == "__main__":
    main()
