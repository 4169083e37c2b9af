"""Run `textmemory evaluate` on the model-labelled chats in data/, at two budgets, and print the docs' tables."""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any

from histories import everyday_sets, rows, table
from textmemory import TextMemory
from textmemory.evaluation import TOP_4, Chat, evaluate, scores

BUDGETS = (1000, 300)
CROWD = 300  # turns


def crowd(folder: Path) -> list[dict[str, Any]]:
    """Real one-off requests and their replies, to come before each chat."""
    histories = rows(folder / "recall/prefeval.jsonl.gz")
    stated = {question["answer"] for history in histories for question in history["questions"]}
    turns = [turn for turn in histories[0]["turns"] if turn["text"] not in stated][:CROWD]
    return [t | {"session": f"c{t['session']}", "time": "2025-06-01T12:00:00"} for t in turns]


def plot(given: dict[str, dict[str, float]], path: Path) -> None:
    import matplotlib.pyplot as plt

    sets = [name for name in next(iter(given.values())) if not name.startswith("fresh")]
    figure, panels = plt.subplots(1, len(sets), figsize=(2.2 * len(sets) + 1.5, 2.4), layout="constrained", sharey=True)
    names = sorted(given, key=lambda name: ("top" not in name, "1,000" in name, name.startswith("text")))
    for axes, title in zip(panels, sets, strict=True):
        colours = ["#1667c4" if name.startswith("text") else "#9aa0a8" for name in names]
        axes.bar_label(axes.barh(names, [given[name][title] for name in names], color=colours), fmt="%.0f", padding=2)
        axes.set(xlim=(0, 105), xticks=[], title=title)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.supxlabel("Share of what the model needs that is in its prompt (%)", fontsize=10)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embedder")
    parser.add_argument("--public", type=Path, help="a folder with recall/prefeval.jsonl.gz, to add crowded chats")
    parser.add_argument("--plot", type=Path, help="where to save a chart")
    args = parser.parse_args()
    sets, given, left_out = everyday_sets(), defaultdict(dict), defaultdict(dict)
    if args.public:
        for name in ("everyday", "long"):
            sets[f"{name}, crowded"] = [
                h | {"turns": crowd(args.public) + h["turns"]} for h in sets[f"{name}, English"]
            ]
    for name, histories in sets.items():
        with TextMemory(embedder=args.embedder) as memory:
            by_budget, _ = evaluate(memory, [Chat(**history) for history in histories], BUDGETS, None)
        for budget, trials in by_budget.items():
            needing_nothing = scores([trial for trial in trials if not trial.needed])
            for system, score in scores(trials).items():
                if system != TOP_4 or budget == BUDGETS[0]:
                    row = system if system == TOP_4 else f"{system}, {budget:,} tokens"
                    given[row][name] = 100 * score.given
                    if system in needing_nothing and (share := needing_nothing[system].left_out) is not None:
                        left_out[row][name] = 100 * share
    print(table("Needed items given", given))
    print(table("Private or borrowed text left out", left_out))
    if args.plot:
        plot(given, args.plot)


if __name__ == "__main__":
    main()
