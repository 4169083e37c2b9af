"""Whether a candidate bears on the query at all. Ranking only says which candidate bears on it most."""

import math

import numpy as np

from textmemory.index.arrays import Mask, Scores
from textmemory.read.signals import SIGNALS, Evidence
from textmemory.read.weights import GATE
from textmemory.text.traits import Trait

# Ranking signals that do not depend on the other candidates. Naming a speaker does not make all they said relevant.
_ABSOLUTE = ("coverage", "preference", "date", "length", "assistant", "assistant_asked_for", "asks")


def gate_signals(evidence: Evidence) -> dict[str, Scores | float]:
    pool, chance = evidence.pool, evidence.chance
    # Where a collection's typical cosine is far under the model's usual one, the collection knows better.
    unrelated = min(chance.mean, float(np.median(pool.similarity)) + 2 * chance.spread)
    return {
        "meaning": (pool.shown_similarity - unrelated) / chance.spread,
        **{name: 0.0 if (values := SIGNALS[name](evidence)) is None else values for name in _ABSOLUTE},
        # A shared word means more when the collection knows the query's other words too.
        "known_words": (evidence.coverage > 0) * (evidence.term_shares @ pool.has_term.any(axis=1)),
        "advice": "advice" in evidence.query.cues,
        # The more records there are, the nearer the nearest of them comes by chance.
        "size": math.log(max(pool.collection_size, 30) / 30),
        "baseline": 1.0,
    }


def relevant(evidence: Evidence) -> Mask:
    """The candidates that are relevant by themselves, or that are a person's answer to one that is."""
    passing: Mask = np.asarray(sum(GATE[name] * values for name, values in gate_signals(evidence).items())) > 0
    passing &= ~np.asarray(SIGNALS["echo"](evidence))
    places = evidence.pool.profiles["place"]
    answers = np.isin(places - 1, places[passing & evidence.has(Trait.ASKS)]) & ~evidence.by_assistant
    return passing | answers
