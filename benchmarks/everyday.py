"""Run `textmemory evaluate` on the model-labelled chats in data/, at two budgets, and print the docs' tables."""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any

from histories import Replay, everyday_sets, rows, table
from textmemory import TextMemory
from textmemory.evaluation import TOP_4, Chat, evaluate, scores

BUDGETS = (1000, 300)
CROWD = 300  # turns
WITH_AN_LLM = "long, with an LLM"


def crowd(folder: Path) -> list[dict[str, Any]]:
    """Real one-off requests and their replies, to come before each chat."""
    histories = rows(folder / "recall/prefeval.jsonl.gz")
    stated = {question["answer"] for history in histories for question in history["questions"]}
    turns = [turn for turn in histories[0]["turns"] if turn["text"] not in stated][:CROWD]
    return [t | {"session": f"c{t['session']}", "time": "2025-06-01T12:00:00"} for t in turns]


def plot(given: dict[str, dict[str, float]], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(1, len(BUDGETS), figsize=(8, 2.2), layout="constrained", sharey=True)
    for axes, budget in zip(panels, BUDGETS, strict=True):
        ours, theirs = (given[f"{system}, {budget:,} tokens"] for system in ("textmemory", "vector store"))
        bars = {
            "Vector store": theirs["long, English"],
            "textmemory with an LLM": ours[WITH_AN_LLM],
            "textmemory": ours["long, English"],
        }
        axes.bar_label(
            axes.barh([*bars], [*bars.values()], color=["#9aa0a8", "#1667c4", "#1667c4"]), fmt="%.0f", padding=2
        )
        axes.set(xlim=(0, 100), xticks=[], title=f"In {budget:,} tokens")
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.supxlabel("Share of what the model needs that is in its prompt, after a year of chat (%)", fontsize=10)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embedder")
    parser.add_argument("--public", type=Path, help="a folder with recall/prefeval.jsonl.gz, to add crowded chats")
    parser.add_argument("--plot", type=Path, help="where to save a chart")
    args = parser.parse_args()
    sets, given, left_out = everyday_sets(), defaultdict(dict), defaultdict(dict)
    sets[WITH_AN_LLM] = sets["long, English"]
    if args.public:
        for name in ("everyday", "long"):
            sets[f"{name}, crowded"] = [
                h | {"turns": crowd(args.public) + h["turns"]} for h in sets[f"{name}, English"]
            ]
    for name, histories in sets.items():
        with TextMemory(embedder=args.embedder, llm=Replay(histories) if name == WITH_AN_LLM else None) as memory:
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
