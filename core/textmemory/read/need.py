"""The one score: the chance that a model needs a candidate for a message.

It is a small network on `read.features`. `training/need.py` writes its weights, and has to be run when those change.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from textmemory.index.arrays import Mask, Scores
from textmemory.language.classifiers import MODELS
from textmemory.read.features import Features

WEIGHTS_FILE = MODELS / "need.npz"


class Model(NamedTuple):
    layers: list[tuple[Scores, Scores]]
    risk: float
    """The chance of leaving out a needed line that is accepted, for a block with fewer lines that are not."""


@cache
def model() -> Model:
    with np.load(WEIGHTS_FILE, allow_pickle=False) as arrays:
        layers = [(arrays[f"weights{n}"], arrays[f"bias{n}"]) for n in range(len(arrays.files) // 2)]
        return Model(layers, float(arrays["risk"]))


def log_odds(values: Scores, layers: Sequence[tuple[Scores, Scores]]) -> Scores:
    for number, (weights, bias) in enumerate(layers):
        values = np.einsum("ij,kj->ik", np.maximum(values, 0) if number else values, weights) + bias
    return values[:, 0]


def worth_giving(chances: Scores, risk: float) -> Mask:
    """All but the least likely, whose chances together stay under the risk. So a task that needs nothing gets none."""
    order = np.argsort(chances)
    keep = np.empty(len(chances), bool)
    keep[order] = np.cumsum(chances[order]) >= risk
    return keep


def is_chatty(features: Features) -> Any:
    """The assistant's sentences that settle nothing and have no word of the message, which are seldom needed."""
    return (features["assistant"] > features["settled"] + 0.5) & (features["coverage"] == 0)


def matrix(features: Features, count: int) -> Scores:
    columns = np.empty((len(features), count), np.float32)
    for row, values in zip(columns, features.values(), strict=True):
        row[:] = values
    return np.ascontiguousarray(columns.T)
