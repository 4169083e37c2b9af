"""Logistic regression on hashed features. The loss is convex, so the result does not depend on any seed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import optimize, sparse, special

from textmemory.language.classifiers import Classifier
from textmemory.language.ngrams import Features


def fit(examples: Sequence[tuple[Features, Any]], *, bits: int, ridge: float, finest: float = 0) -> Classifier:
    """The labels are booleans or strings. `finest` is the least step between weights; a coarser one packs smaller."""
    features, targets = zip(*examples, strict=True)
    labels = [] if isinstance(targets[0], bool) else sorted(set(targets))
    wanted = np.array([[target == label for label in labels or [True]] for target in targets], np.float32)
    buckets, columns = np.unique(np.concatenate([each.hashes for each in features]) % 2**bits, return_inverse=True)
    starts = np.cumsum([0, *(len(each.hashes) for each in features)])
    x = sparse.csr_array((np.concatenate([each.values for each in features]), columns, starts))

    def loss(flat: Any) -> tuple[float, Any]:
        w = flat.reshape(-1, wanted.shape[1]).astype(np.float32)
        logits = x @ w[1:] + w[0]
        total = special.logsumexp(logits, axis=1, keepdims=True) if labels else np.logaddexp(0, logits)
        errors = np.exp(logits - total) - wanted
        value = total.sum(dtype=float) - (logits * wanted).sum(dtype=float) + ridge / 2 * (w[1:] ** 2).sum(dtype=float)
        return value, np.vstack([errors.sum(axis=0), x.T @ errors + ridge * w[1:]]).ravel()

    start = np.zeros((len(buckets) + 1) * wanted.shape[1])
    found = optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60 if labels else 150, "maxcor": 5}
    )
    w = found.x.reshape(-1, wanted.shape[1])
    step = max(np.abs(w[1:]).max() / 127, finest)
    weights = np.zeros((2**bits, wanted.shape[1]), np.int8)
    weights[buckets] = np.round(w[1:] / step)
    return Classifier(labels, weights, float(step), w[0].astype(np.float32))
