"""The linear models: logistic regressions on hashed features. `training/classifiers.py` writes their weights."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from textmemory.language import ngrams
from textmemory.language.ngrams import Features

MODELS = Path(__file__).with_name("models")
WEIGHTS_FILE = MODELS / "classifiers.npz"

Embed: TypeAlias = Callable[[str], NDArray[np.float32]]
"""The default embedder, whose vectors the models know. With any other, None is passed in its place."""
Name = Literal["pairs", "intent", "follow_up", "foreign"]


class Classifier(NamedTuple):
    labels: Sequence[str]
    """Empty for a question of yes or no."""
    weights: NDArray[np.int8]
    """A row for each bucket of hashes."""
    step: float
    """What a weight of 1 stands for."""
    bias: NDArray[np.float32]

    def logits(self, features: Features) -> NDArray[np.float32]:
        rows = self.weights.take(features.hashes % len(self.weights), axis=0).astype(np.float32)
        logits: NDArray[np.float32] = np.einsum("i,ij->j", features.values, rows) * self.step + self.bias
        return logits

    def chance(self, features: Features) -> float:
        """Of a yes."""
        return float(0.5 + np.tanh(self.logits(features)[0] / 2) / 2)

    def chances(self, features: Features) -> dict[str, float]:
        logits = self.logits(features)
        odds = np.exp(logits - logits.max())
        return dict(zip(self.labels, (odds / odds.sum()).tolist(), strict=True))


@cache
def classifiers() -> dict[Name, Classifier]:
    with np.load(WEIGHTS_FILE, allow_pickle=False) as arrays:
        return {
            name: Classifier(
                arrays[f"{name}.labels"].tolist(), arrays[name], float(arrays[f"{name}.step"]), arrays[f"{name}.bias"]
            )
            for name in arrays.files
            if "." not in name
        }


def is_english(text: str) -> bool:
    """Whether a text opens in English. A name or a number alone counts as English."""
    opening = text[:300]
    non_latin = sum(char > "\u036f" and char.isalpha() for char in opening)
    return non_latin < 2 and classifiers()["foreign"].chance(ngrams.of_text(opening)) < 0.5
