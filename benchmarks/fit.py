"""Refit recall's weights, and cross-validate them over whole histories.

The weights minimise a softmax loss over each question's candidates. With --ablate, also show what each signal is worth.
The block's score reads the ranking, so refit that afterwards.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from histories import History, arguments, embedder_named, load_sets, observe, table, turn_of
from textmemory import TextMemory
from textmemory.filters.tree import EVERYTHING
from textmemory.read import weights
from textmemory.read.recall import DEPTH, search_rounds, understand
from textmemory.read.search import searchable
from textmemory.read.signals import SIGNALS, Evidence

FOLDS = 5
RIDGE = 3e-4
SET_BALANCE = 0.5  # 0 weighs every question alike, and 1 every set
SET_BY_HAND = {"echo": -6.0}  # no one in the data repeats a question, though people do
FITTED = [name for name in SIGNALS if name not in SET_BY_HAND]


@dataclass
class Questions:
    """Every question's candidates, padded to one length."""

    signals: Any  # question x candidate x signal
    padding: Any  # 0 for a candidate, and very negative for padding
    credit: Any  # the share of the question's evidence that each candidate is
    sets: Any
    folds: Any
    weight: Any

    def fit(self, columns: list[int], rows: Any, start: Any = None) -> Any:
        """Newton's method, with short steps while far from the optimum."""
        x, credit, weight = self.signals[rows][:, :, columns], self.credit[rows], self.weight[rows]
        flat, mass = x.reshape(-1, len(columns)), weight * credit.sum(axis=1)
        wanted = (credit * weight[:, None]).ravel() @ flat
        w = np.zeros(len(columns), np.float32) if start is None else start
        for _ in range(10 if start is None else 3):
            chance = np.exp(_log_softmax(x @ w + self.padding[rows]))
            mean = (chance[:, None] @ x)[:, 0]
            curvature = (flat * (chance * mass[:, None]).reshape(-1, 1)).T @ flat - (mean * mass[:, None]).T @ mean
            curvature += RIDGE * np.eye(len(w), dtype=np.float32)
            step = np.linalg.solve(curvature, mass @ mean - wanted + RIDGE * w)
            w = w - step / max(1, float(np.sqrt(abs(step @ curvature @ step))))
        return w

    def held_out(self, columns: list[int], start: Any) -> Any:
        """Each question's scores, from weights that were fitted without its history."""
        scores = self.padding.copy()
        for fold in set(self.folds):
            held = self.folds == fold
            scores[held] += self.signals[held][:, :, columns] @ self.fit(columns, ~held, start)
        return scores

    def recall(self, scores: Any) -> dict[str, float]:
        found = np.take_along_axis(self.credit, np.argsort(-scores)[:, :10], axis=1).sum(axis=1)
        return {name: 100 * found[self.sets == name].mean() for name in dict.fromkeys(self.sets)}

    def loss(self, scores: Any) -> float:
        return float(-self.weight @ (self.credit * _log_softmax(scores)).sum(axis=1))


def _log_softmax(scores: Any) -> Any:
    scores = scores - scores.max(axis=1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))


def evidence_for(memory: TextMemory, question: dict[str, Any]) -> Evidence:
    at = datetime.fromisoformat(question["time"]) if question["time"] else datetime.now(UTC)
    request = understand(memory._scope, question["text"], EVERYTHING, at.replace(tzinfo=UTC))
    return next(search_rounds(memory._scope, request, searchable(EVERYTHING), DEPTH))


def collect(memory: TextMemory, sets: dict[str, list[History]]) -> Questions:
    signals, credits, names, folds = [], [], [], []
    for name, histories in sets.items():
        for number, history in enumerate(histories):
            person = memory.collection(history["id"])
            for question in history["questions"]:
                evidence = evidence_for(person, question)
                size, wanted = len(evidence.pool), set(question["evidence"])
                values = [signal(evidence) for signal in map(SIGNALS.__getitem__, FITTED)]
                signals.append(np.array([np.zeros(size) if v is None else v for v in values], np.float32).T)
                credits.append([(turn_of(r) in wanted) / len(wanted) for r in evidence.pool.records(np.arange(size))])
                names.append(name)
                folds.append(number % FOLDS)
    width = max(map(len, credits))
    weight = np.array([names.count(name) ** -SET_BALANCE for name in names], np.float32)
    return Questions(
        signals=np.array([np.pad(x, ((0, width - len(x)), (0, 0))) for x in signals]),
        padding=np.array([[0] * len(c) + [-1e4] * (width - len(c)) for c in credits], np.float32),
        credit=np.array([c + [0] * (width - len(c)) for c in credits], np.float32),
        sets=np.array(names),
        folds=np.array(folds),
        weight=weight / weight.sum(),
    )


def _literal(numbers: dict[str, float]) -> str:
    return "{\n" + "".join(f'    "{name}": {number:.2f},\n' for name, number in numbers.items()) + "}"


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--ablate", action="store_true")
    parser.add_argument("--write", action="store_true", help="rewrite textmemory/read/weights.py")
    args = parser.parse_args()
    sets = load_sets(args.data, args.sets)
    sets.pop("periods", None)  # its questions are answered from sessions and dates, and are not ranked
    memory = TextMemory(embedder=embedder_named(args.embedder))
    for histories in sets.values():
        for history in histories:
            observe(memory.collection(history["id"]), history["turns"])

    questions, columns = collect(memory, sets), list(range(len(FITTED)))
    w = questions.fit(columns, slice(None)).round(2)
    fitted, held_out = questions.signals @ w + questions.padding, questions.held_out(columns, w)
    rows = {"Fitted on all": questions.recall(fitted), "Cross-validated": questions.recall(held_out)}
    for column, name in enumerate(FITTED) if args.ablate else ():
        rest = [other for other in columns if other != column]
        scores = questions.held_out(rest, questions.fit(rest, slice(None), w[rest]))
        worth = 1000 * (questions.loss(scores) - questions.loss(held_out))
        rows[f"Without {name} ({w[column]:.2f})"] = {**questions.recall(scores), "added loss x 1000": worth}
    print(table("Recall at 10", rows))

    # The baseline changes no order. It puts a score of one half midway between evidence and the other candidates.
    evidence, others = questions.credit > 0, (questions.credit == 0) & (questions.padding == 0)
    baseline = -(np.median(fitted[evidence]) + np.median(fitted[others])) / 2
    weights.WEIGHTS.update(zip(FITTED, w.tolist(), strict=True))
    weights.WEIGHTS.update(SET_BY_HAND)
    source = f'"""{weights.__doc__}"""\n\nWEIGHTS = {_literal({name: weights.WEIGHTS[name] for name in SIGNALS})}\n'
    source += f"BASELINE = {baseline:.2f}\n"
    print(source)
    if args.write:
        Path(weights.__file__).write_text(source, encoding="utf-8")


if __name__ == "__main__":
    main()
