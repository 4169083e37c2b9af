"""Whether a candidate bears on the query at all. Ranking only says which candidate bears on it most."""

import math

import numpy as np

from textmemory.index.arrays import Mask, Scores
from textmemory.language.traits import Trait
from textmemory.read.signals import SIGNALS, Evidence
from textmemory.read.weights import GATE

# Ranking signals that do not depend on the other candidates. Naming a speaker does not make all they said relevant.
_ABSOLUTE = ("coverage", "preference", "date", "length", "assistant", "assistant_asked_for")
# In log-odds. Among a few records, a stray line costs little, and a missed one may be all that is known of the matter.
_LEEWAY = 1.0


def gate_signals(evidence: Evidence) -> dict[str, Scores | Mask | float]:
    pool, scale = evidence.pool, evidence.scale
    # Where a collection's typical cosine is far under the model's usual one, the collection knows better.
    unrelated = min(scale.mean, float(np.median(pool.similarity)) + 2 * scale.spread)
    return {
        "meaning": (pool.shown_similarity - unrelated) / scale.spread,
        **{name: 0.0 if (values := SIGNALS[name](evidence)) is None else values for name in _ABSOLUTE},
        "only_asks": evidence.has(Trait.ONLY_ASKS),
        # Whether the collection speaks of the query's subject at all.
        "known_words": float(evidence.term_shares @ pool.has_term.any(axis=1)),
        "advice": "advice" in evidence.query.cues,
        # The more records there are, the nearer the nearest of them comes by chance.
        "size": math.log(max(pool.collection_size, 30) / 30),
        "baseline": 1.0,
    }


def relevant(evidence: Evidence) -> Mask:
    """The candidates that are relevant by themselves, or that are a person's answer to one that is."""
    parts = {name: GATE[name] * values for name, values in gate_signals(evidence).items()}
    margins = np.where(np.asarray(SIGNALS["echo"](evidence)), -np.inf, sum(parts.values()))
    margins += _LEEWAY * min(1, (40 / max(evidence.pool.collection_size, 1)) ** 2)
    # That others know the query's words may let the best candidate in, but not every candidate that has none of them.
    needed = np.where((evidence.coverage > 0) | (margins == margins.max()), 0, parts["known_words"])
    passing: Mask = margins > needed
    turn_keys = evidence.pool.features["turn_key"]
    answers = np.isin(turn_keys - 1, turn_keys[passing & evidence.has(Trait.ASKS)]) & ~evidence.by_assistant
    return passing | answers
