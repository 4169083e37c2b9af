"""Synthetic records for the speed benchmarks: made-up chat sentences, and mixtures of their real vectors."""

import random
import statistics
import time
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np

from textmemory import OnnxEmbedder

_WHO = "I|My sister|Our neighbour|My manager|We|A friend from school|My father|The landlord|My daughter|The coach"
_DID = "bought|repaired|lost|borrowed|painted|ordered|sold|photographed|cleaned|found|designed|returned|tested|hid"
_KIND = "old|cheap|blue|wooden|noisy|Italian|electric|tiny|rare|broken|handmade|heavy|second-hand|waterproof"
_WHAT = """bicycle|piano|laptop|tent|sofa|telescope|kayak|oven|camera|violin|wardrobe|drone|aquarium|chess set|lamp
|suitcase|printer|guitar|lawnmower|wedding dress|cookbook|treadmill|passport holder|router|greenhouse|sewing machine"""
_WHERE = "in Lisbon|at the office|near the harbour|at the market|in the garage|on holiday|at the clinic|after the match"
_WHEN = "last week|yesterday|in March|two years ago|this morning|before the exam|during the storm|on Friday"
_WHY = """because the rent went up|although nobody asked|so that the kids could learn|and it took the whole day
|while the dog was at the vet|since the doctor suggested it|and the bank refused the payment|to impress a client"""


def _pick(rng: random.Random, options: str) -> str:
    return rng.choice(options.split("|")).strip()


def sentences(count: int, seed: int = 0) -> list[str]:
    rng = random.Random(seed)
    parts = (_WHO, _DID, "the", _KIND, _WHAT, _WHERE, _WHEN, _WHY)
    return [" ".join(_pick(rng, part) for part in parts) + "." for _ in range(count)]


def chat_turns(count: int) -> list[str]:
    """Turns of one to four sentences."""
    rng, said = random.Random(1), iter(sentences(4 * count, seed=1))
    return [" ".join(next(said) for _ in range(rng.choice((1, 1, 2, 2, 3, 4)))) for _ in range(count)]


def questions(count: int) -> list[str]:
    rng = random.Random(2)
    return [f"Who {_pick(rng, _DID)} the {_pick(rng, _KIND)} {_pick(rng, _WHAT)}, and why?" for _ in range(count)]


@cache
def _real_vectors() -> Any:
    return OnnxEmbedder().embed(sentences(2000))


def vectors(count: int, seed: int = 0) -> Any:
    """Unit vectors that cluster as real ones do. Embedding a million texts would take an hour."""
    rng, real = np.random.default_rng(seed), _real_vectors()
    mixed = real[rng.integers(len(real), size=count)]
    for weight in (0.6, 0.4):
        mixed += np.float32(weight) * real[rng.integers(len(real), size=count)]
    return mixed / np.linalg.norm(mixed, axis=1, keepdims=True)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_ms(work: Callable[[Any], object], inputs: Iterable[Any]) -> float:
    return 1000 * statistics.median(seconds(lambda each=each: work(each)) for each in inputs)
