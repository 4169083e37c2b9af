"""Time textmemory beside its peers, on the same vectors, in one run. Nothing else should be running.

It needs: pip install langchain-community chromadb llama-index-core mem0ai sentence-transformers matplotlib
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np

import peers
import workload
from textmemory import OnnxEmbedder, TextMemory
from workload import median_ms, seconds

USERS = 200
QUERIES = 200
MEM0_RECORDS = 4000  # it takes too long to load more
ONE_USER, EVERYONE = "Search, one user of 200", "Search, one collection"

Row = tuple[str, str, float, str]  # work, system, milliseconds, remark

OUR_START = """
from textmemory import TextMemory
TextMemory("{folder}/start.db").recall("Who sold the piano?")
"""
THEIR_START = """
from langchain_community.embeddings import HuggingFaceEmbeddings
from langchain_community.vectorstores import FAISS
model = HuggingFaceEmbeddings(model_name="all-MiniLM-L6-v2", model_kwargs={{"local_files_only": True}})
FAISS.load_local("{folder}", model, allow_dangerous_deserialization=True).similarity_search("Who sold the piano?")
"""


def searches(folder: Path, size: int, only_ours: bool) -> Iterator[Row]:
    texts, vectors, queries = workload.sentences(size), workload.vectors(size), workload.vectors(QUERIES, seed=1)
    many, one = [f"user-{row % USERS}" for row in range(size)], ["user"] * size
    systems: list[tuple[str, type[peers.Peer], list[str], tuple[str, ...], int]] = [
        ("textmemory", peers.Ours, many, (ONE_USER,), QUERIES),
        ("textmemory", peers.Ours, one, (EVERYONE,), QUERIES),
        ("LangChain FAISS", peers.LangChainFaiss, many, (ONE_USER, EVERYONE), QUERIES),
        ("Chroma", peers.Chroma, many, (ONE_USER, EVERYONE), QUERIES),
        ("Chroma, a collection each", peers.ChromaPerUser, many, (ONE_USER,), QUERIES),
        ("LlamaIndex default", peers.LlamaIndexDefault, many, (ONE_USER, EVERYONE), 5),
        (f"mem0, {MEM0_RECORDS:,} records only", peers.Mem0, many[:MEM0_RECORDS], (ONE_USER,), 20),
    ]
    for name, system, users, works, count in systems[:2] if only_ours else systems:
        place, made = Path(tempfile.mkdtemp(dir=folder)), []
        took = seconds(lambda: made.append(system(place, texts[: len(users)], vectors, users)))  # noqa: B023
        yield "Bulk load", name, 1000 * took, f"{len(set(users))} users"
        peer = made.pop()
        peer.settle()
        for work in works:
            asked = [(queries[n], many[n] if work == ONE_USER else None) for n in range(count)]
            found = [peer.search(*each) for each in asked]  # which also warms it up
            share = statistics.mean(
                _share_true(vectors[: len(users)], *each) for each in zip(asked, found, strict=True)
            )
            yield work, name, median_ms(lambda each: peer.search(*each), asked), f"{share:.1%} of the true top 10"  # noqa: B023
        if users is one:
            yield from exact(peer, vectors, queries)
            yield from write_then_recall(peer.memory.collection("user"))
        if isinstance(peer, peers.Ours):
            peer.memory.close()


def _share_true(vectors: Any, asked: tuple[Any, str | None], found: list[int]) -> float:
    query, user = asked
    rows = np.arange(int(user.removeprefix("user-")), len(vectors), USERS) if user else np.arange(len(vectors))
    cosines = np.einsum("ij,j->i", vectors[rows] if user else vectors, query)
    return len(set(found).intersection(rows[np.argsort(-cosines)[: peers.K]].tolist())) / peers.K


def exact(ours: peers.Ours, vectors: Any, queries: Any) -> Iterator[Row]:
    bare = faiss.IndexFlatIP(vectors.shape[1])
    bare.add(vectors)
    works = {
        "textmemory": partial(ours.search, user=None, exact=True),
        "bare FAISS": lambda q: bare.search(q[None], 10),
    }
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    yield from _in_turns("Exact search", works, queries)
    faiss.omp_set_num_threads(threads)


def _in_turns(title: str, works: dict[str, Any], inputs: Any) -> Iterator[Row]:
    """Time several kinds of work turn about, so that the machine's drift falls on all alike."""
    times = [[seconds(partial(work, each)) for work in works.values()] for each in inputs]
    for name, median in zip(works, np.median(times, axis=0), strict=True):
        yield title, name, 1000 * median, ""


def write_then_recall(memory: TextMemory) -> Iterator[Row]:
    yield (
        f"Recall at {memory.count():,}",
        "the first, which indexes the words",
        1000 * seconds(lambda: memory.recall("piano")),
        "",
    )
    works = {
        "embedding the query alone": lambda question: OnnxEmbedder().embed([question]),
        "recall": lambda question: memory.recall(question, 10),
        "remember, then recall": lambda question: (memory.remember(f"{question}!"), memory.recall(question, 10)),
    }
    yield from _in_turns(f"Recall at {memory.count():,}", works, workload.questions(QUERIES))


def small_recall(folder: Path) -> Iterator[Row]:
    ours = peers.Ours(
        Path(tempfile.mkdtemp(dir=folder)), workload.sentences(10_000), workload.vectors(10_000), ["user"] * 10_000
    )
    memory = ours.memory.collection("user")
    memory.recall("piano")
    ours.settle()
    works = {
        "embedding the query alone": lambda text: OnnxEmbedder().embed([text]),
        "recall": lambda text: memory.recall(text, 10),
    }
    yield from _in_turns("Recall at 10,000", works, workload.questions(QUERIES))


def embedding_and_start(folder: Path) -> Iterator[Row]:
    from sentence_transformers import SentenceTransformer

    turns, texts = workload.chat_turns(500), workload.sentences(500)
    works = {
        "textmemory": OnnxEmbedder().embed,
        "sentence-transformers": SentenceTransformer("all-MiniLM-L6-v2").encode,
    }
    yield from _in_turns("Embed 500 chat turns", works, [turns] * 5)

    with TextMemory(folder / "start.db") as memory:
        memory.remember_many(texts)
    peers.LangChainFaiss(folder, texts, workload.vectors(500), ["user"] * 500)

    def starter(script: str) -> Any:
        return lambda _: subprocess.run(
            [sys.executable, "-c", script.format(folder=folder.as_posix())], check=True, capture_output=True
        )

    works = {"textmemory": starter(OUR_START), "sentence-transformers with LangChain FAISS": starter(THEIR_START)}
    yield from _in_turns("Process start to first answer", works, range(5))


def plot(rows: list[Row], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(1, 2, figsize=(9, 2.6), layout="constrained")
    for axes, work in zip(panels, (ONE_USER, EVERYONE), strict=True):
        times = dict(sorted(((name, ms) for title, name, ms, _ in rows if title == work), key=lambda pair: -pair[1]))
        colours = ["#1667c4" if name == "textmemory" else "#9aa0a8" for name in times]
        axes.bar_label(
            axes.barh(list(times), list(times.values()), color=colours), fmt="{:,.2f}", padding=3, fontsize=8
        )
        axes.set(title=work, xscale="log", xlabel="milliseconds", xlim=(0.1, 8 * max(times.values())))
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--only-ours", action="store_true", help="leave the peers out")
    parser.add_argument("--plot", type=Path, help="where to save a chart")
    args = parser.parse_args()
    rows = []
    print("| Work | System | ms | |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        parts = [small_recall(folder), searches(folder, args.size, args.only_ours)]
        for part in parts if args.only_ours else [*parts, embedding_and_start(folder)]:
            for row in part:
                rows.append(row)
                print("| {} | {} | {:,.2f} | {} |".format(*row), flush=True)
    if args.plot:
        plot(rows, args.plot)


if __name__ == "__main__":
    main()
