"""Measure recall beside cosine only, BM25 and rank fusion, and how much of the evidence is in the block."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from histories import History, arguments, embedder_named, load_sets, observe, share_found, table, turn_of
from textmemory import Embedder, TextMemory

OURS = "textmemory"
PLOTTED = ("Cosine only", "BM25", "Rank fusion", OURS)

Figures = Iterator[tuple[str, float]]


def rankings(memory: TextMemory, embedder: Embedder, history: History) -> Figures:
    """For each question and each way to rank, the share of the evidence that is in the top 10."""
    turns = history["turns"]
    ids = np.array([turn["id"] for turn in turns])
    # The baselines know nothing of speakers, so a name goes in front of the text, which helps them.
    texts = [
        turn["text"] if turn["speaker"] == turn["role"] else f"{turn['speaker']}: {turn['text']}" for turn in turns
    ]
    vectors = np.array(embedder.embed(texts))
    person, notes = memory.collection(history["id"]), memory.collection("notes")
    notes.clear()
    notes.remember_many({"id": turn["id"], "text": text} for turn, text in zip(turns, texts, strict=True))
    for question in history["questions"]:
        text = question["text"]
        by_cosine = ids[np.argsort(-vectors @ embedder.embed([text])[0])][:100].tolist()
        by_keywords = [hit.record.id for hit in notes.search_hybrid(text, 100, alpha=0)]
        fused: Counter[str] = Counter()
        for ranking in (by_cosine, by_keywords):
            fused.update({id: 1 / (60 + place) for place, id in enumerate(ranking, 1)})
        for name, found in {
            "Cosine only": by_cosine,
            "BM25": by_keywords,
            "Rank fusion": [id for id, _ in fused.most_common()],
            OURS: [turn_of(hit.record) for hit in person.recall(text, 20, at=question["time"])],
            f"{OURS}, turns as plain notes": [hit.record.id for hit in notes.recall(text, 20)],
        }.items():
            yield name, share_found(question, found[:10])


def given(memory: TextMemory, history: History) -> Figures:
    for question in history["questions"]:
        lines = memory.collection(history["id"]).brief(question["text"], at=question["time"]).lines
        yield OURS, share_found(question, (turn_of(line.record) for line in lines))


def plot(figures: dict[str, dict[str, float]], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(max(8, len(figures[OURS]) * 1.1), 3.4), layout="constrained")
    sets = list(figures[OURS])
    for place, (name, colour) in enumerate(zip(PLOTTED, ("#c9ccd1", "#9aa0a8", "#656c76", "#1667c4"), strict=True)):
        bars = axes.bar(
            np.arange(len(sets)) + 0.21 * place, list(figures[name].values()), 0.2, color=colour, label=name
        )
        axes.bar_label(bars, fmt="%.0f", fontsize=8)
    axes.set_xticks(np.arange(len(sets)) + 0.315, sets)
    axes.set_ylabel("Evidence in the top 10 (%)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--plot", type=Path, help="where to save a chart")
    args = parser.parse_args()
    sets, embedder = load_sets(args.data, args.sets), embedder_named(args.embedder)
    sets.pop("periods", None)  # a period has far more turns than the top ten can hold
    memory = TextMemory(embedder=embedder)
    for histories in sets.values():
        for history in histories:
            observe(memory.collection(history["id"]), history["turns"])

    results: Any = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for name, histories in sets.items():
        for history in histories:
            for title, figures in {
                "Recall at 10": rankings(memory, embedder, history),
                "Evidence in the block": given(memory, history),
            }.items():
                for row, value in figures:
                    results[title][row][name].append(value)
    for title, rows in results.items():
        percent = {row: {name: 100 * mean(values) for name, values in by_set.items()} for row, by_set in rows.items()}
        print(table(title, percent))
        if args.plot and title == "Recall at 10":
            plot(percent, args.plot)


if __name__ == "__main__":
    main()
