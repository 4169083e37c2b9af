"""Logistic regression on hashed features."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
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


def fit_by_adagrad(examples: Sequence[tuple[Features, str]], *, bits: int, rate: float, epochs: int) -> Classifier:
    """For many examples with many rare features, on which `fit` is slow to converge. Dropout does the ridge's work."""
    torch.manual_seed(0)
    labels, rng = sorted({label for _, label in examples}), random.Random(0)
    table = torch.nn.EmbeddingBag.from_pretrained(torch.zeros(2**bits, len(labels)), False, mode="sum", sparse=True)
    optimizer = torch.optim.Adagrad(table.parameters(), rate)
    order = [each for _ in range(epochs) for each in rng.sample(examples, len(examples))]
    for start in range(0, len(order), 128):
        features, wanted = zip(*order[start : start + 128], strict=True)
        hashes, values = (np.concatenate(column) for column in zip(*features, strict=True))
        starts = torch.tensor(np.cumsum([0, *(len(each.hashes) for each in features[:-1])]))
        logits = table(
            torch.tensor(hashes.astype(np.int64) % 2**bits), starts, torch.dropout(torch.tensor(values), 0.2, True)
        )
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, torch.tensor(list(map(labels.index, wanted)))).backward()
        optimizer.step()
    weights = table.weight.detach().numpy()
    weights -= np.median(weights, axis=1, keepdims=True)  # it changes no chance, and packs smaller
    step = max(float(np.abs(weights).max() / 127), 0.03)
    return Classifier(labels, np.round(weights / step).astype(np.int8), step, np.zeros(len(labels), np.float32))
