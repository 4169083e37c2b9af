"""The one score: the chance that a model needs a candidate for a message.

It is a small network on `read.features`. `training/need.py` writes its weights, and has to be run when those change.
"""

import json
from functools import cache
from typing import Any

import numpy as np

from textmemory.index.arrays import Mask, Scores
from textmemory.language.classifiers import MODELS
from textmemory.read.features import Features
from textmemory.support.runtime import load_session

NETWORK_FILE, THRESHOLD_FILE = MODELS / "need.onnx", MODELS / "need.json"


@cache
def _network() -> Any:
    return load_session(NETWORK_FILE)


@cache
def accepted_risk() -> float:
    """The chance of leaving out a needed line that is accepted, for a block with fewer lines that are not."""
    return float(json.loads(THRESHOLD_FILE.read_bytes())["risk"])


def log_odds(features: Features, count: int) -> Scores:
    odds: Scores = _network().run(None, {"features": matrix(features, count)})[0]
    return odds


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
