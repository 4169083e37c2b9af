"""From signals to scores."""

from typing import NamedTuple

import numpy as np

from textmemory.index.arrays import Rows, Scores
from textmemory.read.signals import SIGNALS, Evidence
from textmemory.read.weights import BASELINE, WEIGHTS


class Ranking(NamedTuple):
    order: Rows
    """The candidates, best first. Of two that tie, the later one comes first."""
    scores: Scores
    names: list[str]
    parts: Scores
    """One row for each name."""

    def explain(self, candidate: int) -> dict[str, float]:
        return {name: part for name, part in zip(self.names, self.parts[:, candidate].tolist(), strict=True) if part}


def rank(evidence: Evidence) -> Ranking:
    values = {name: value for name in WEIGHTS if (value := SIGNALS[name](evidence)) is not None}
    parts = np.array([*values.values(), np.ones(len(evidence.pool))])
    parts *= np.array([*(WEIGHTS[name] for name in values), BASELINE])[:, None]
    log_odds = parts.sum(axis=0)
    order = np.lexsort((-evidence.pool.sequences, -log_odds))
    return Ranking(order, 1 / (1 + np.exp(-log_odds.clip(-700))), [*values, "baseline"], parts)
