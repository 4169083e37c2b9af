"""Fit the block's score, and choose its threshold on held-out histories."""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import mean
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

import networks
from histories import History, Question
from textmemory import HashEmbedder, TextMemory
from textmemory.filters.tree import EVERYTHING
from textmemory.options import ContextOptions
from textmemory.read import need, select
from textmemory.read.candidates import Candidate
from textmemory.read.recall import turn_of, understand
from textmemory.support import checks
from textmemory.text.terms import stems

FOLDS, MEMBERS, WIDTH, EPOCHS = 3, 6, 32, 10
# What a line that is not needed costs, beside a plain one: if a probe says to avoid it, if the task needs no memory at
# all, and if it is the assistant's and has no word of the message.
AVOIDED, NEEDLESS, CHATTY = 8, 6, 3
LEVELS = (0.005, 0.0075, 0.01, 0.015, 0.02, 0.03, 0.04)
SILENCE = 1 / 6  # of the needed items that may be given up, for leaving out all that a task should not be shown
ROOM = (3400, 780)  # bytes, for lines that do not stand, in 1,000 tokens and in 300


class Case(NamedTuple):
    """One probe's candidates."""

    group: str
    fold: int
    category: str
    features: Any
    items: Any
    """For each needed item, which candidates give it."""
    avoided: Any
    costs: Any
    stands: Any
    chatty: Any


def store(history: History, memory: TextMemory) -> None:
    memory.remember_many(history.notes)
    for session, messages in groupby(history.messages, key=lambda message: message["session"]):
        memory.observe(list(messages), session=session)


def cases(history: History, memory: TextMemory) -> Iterator[Case]:
    for question in history.questions:
        probe, recent = question.probe, [(each["role"], each["content"]) for each in question.probe.recent]
        at, seen = checks.local_moment(question.at, "at", None), {text for _, text in recent}
        request = understand(memory._scope, probe.text, EVERYTHING, at, earlier=select.subject(recent), seen=seen)
        _, _, found, features = select.weigh(memory._scope, request, ContextOptions(), EVERYTHING)
        if found:
            texts = [f"{each.question or ''} {each.text}".lower() for each in found]
            yield Case(
                history.group,
                (history.number + history.number // FOLDS) % FOLDS,
                probe.category,
                need.matrix(features, len(found)),
                np.array(_items(question, found, texts), bool).reshape(-1, len(found)),
                np.array([any(way.lower() in text for way in probe.avoid) for text in texts]),
                np.array([len(each.text.encode()) + select.LINE_BYTES for each in found]),
                np.array([each.record.importance == "high" and not each.outdated for each in found]),
                need.is_chatty(features),
            )


def _items(question: Question, found: Sequence[Candidate], texts: Sequence[str]) -> list[Any]:
    if not question.evidence:
        return [[any(way.lower() in text for way in item) for text in texts] for item in question.probe.needs]
    # Of a turn that is evidence, the sentences with the most words of the answer. If none has any, any will do.
    answer = stems(question.probe.needs[0][0]) - stems(question.probe.text)
    shared = np.array([len(answer & stems(text)) for text in texts])
    turns = (np.array([turn_of(each.record) == id for each in found]) for id in question.evidence)
    return [mask & (shared >= 0.7 * shared[mask].max(initial=0)) for mask in turns]


def loss(odds: Any, batch: Sequence[Case]) -> Any:
    """Any one candidate that gives an item will do. Every candidate that gives none is wrong."""
    total = 0
    for found, case in zip(odds.split([len(case.costs) for case in batch]), batch, strict=True):
        items, left_out = torch.tensor(case.items[case.items.any(axis=1)]), nn.functional.logsigmoid(-found)
        wrong = -(left_out * ~items.any(0) * torch.tensor(1 + AVOIDED * case.avoided + CHATTY * case.chatty)).sum()
        missed = -torch.log(-torch.expm1((items * left_out).sum(1)) + 1e-7).sum()
        total += (wrong * (1 if len(case.items) else NEEDLESS) + missed) / max(len(items), 1) ** 0.5
    return total / len(batch)


class Ensemble(nn.Module):
    """The mean log-odds of several small networks, on standardised features."""

    def __init__(self, values: Any) -> None:
        super().__init__()
        self.centre, self.spread = torch.tensor(values.mean(0)), torch.tensor(np.maximum(values.std(0), 0.25))
        self.members = nn.ModuleList()

    def standardised(self, features: Any) -> Any:
        return (features - self.centre) / self.spread

    def forward(self, features: Any) -> Any:
        inputs = self.standardised(features)
        return sum(member(inputs)[:, 0] for member in self.members) / len(self.members)


def train(found: Sequence[Case], members: int) -> Ensemble:
    ensemble = Ensemble(np.concatenate([case.features for case in found]))
    for seed in range(members):
        torch.manual_seed(seed)
        network = nn.Sequential(
            nn.Linear(len(ensemble.centre), WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1)
        )
        nn.init.constant_(network[-1].bias, -5)
        optimizer = torch.optim.AdamW(
            [{"params": [p], "weight_decay": 0.3 * (p.dim() > 1)} for p in network.parameters()]
        )
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, EPOCHS * -(-len(found) // 32))
        for epoch in range(EPOCHS):
            order = random.Random(seed * EPOCHS + epoch).sample(found, len(found))
            for batch in (order[start : start + 32] for start in range(0, len(order), 32)):
                optimizer.zero_grad()
                inputs = ensemble.standardised(torch.tensor(np.concatenate([case.features for case in batch])))
                loss(network(inputs)[:, 0], batch).backward()
                optimizer.step()
                schedule.step()
        ensemble.members.append(network)
    return ensemble.requires_grad_(False)


def packed(case: Case, chances: Any, risk: float, room: int) -> Any:
    """About what `select` would choose."""
    order = np.argsort(-np.where(case.stands, np.inf, chances / case.costs))
    order = order[need.worth_giving(chances, risk)[order] & ~case.stands[order]]
    chosen = case.stands.copy()
    chosen[order[np.cumsum(case.costs[order]) <= room]] = True
    return chosen


def figures(scored: Sequence[tuple[Case, Any]], risk: float) -> dict[str, dict[str, float]]:
    found: Any = defaultdict(lambda: defaultdict(list))
    for case, chances in scored:
        large, small = (packed(case, chances, risk, room) for room in ROOM)
        if len(case.items):
            found[case.group]["candidates"].append(case.items.any(axis=1).mean())
            found[case.group]["given"].append((case.items & large).any(axis=1).mean())
            found[case.group]["in 300"].append((case.items & small).any(axis=1).mean())
        else:
            found[case.group]["spared"].append(1 - case.costs[large & ~case.stands].sum() / ROOM[0])
            found[case.group]["left out"] += [not (case.avoided & large & ~case.stands).any()] * int(case.avoided.any())
    return {group: {k: 100 * mean(map(float, v)) for k, v in some.items() if v} for group, some in found.items()}


def cross_validated(found: Sequence[Case]) -> list[tuple[Case, Any]]:
    scored = []
    for fold in range(FOLDS):
        network = train([case for case in found if case.fold != fold], 1)
        scored += [(c, network(torch.tensor(c.features)).sigmoid().numpy()) for c in found if c.fold == fold]
    return scored


def write(found: Sequence[Case]) -> None:
    scored = cross_validated(found)

    def worth(risk: float) -> float:
        rows = [row for row in figures(scored, risk).values() if "left out" in row]
        return mean(row["given"] + SILENCE * (row["spared"] + row["left out"]) for row in rows)

    risk = max(LEVELS, key=worth)
    for group, row in figures(scored, risk).items():
        print(f"Held out, from {risk}, {group}:", ", ".join(f"{name} {value:.1f}" for name, value in row.items()))
    networks.export(train(found, MEMBERS), {"features": torch.tensor(found[0].features)}, need.NETWORK_FILE)
    need.THRESHOLD_FILE.write_text(json.dumps({"risk": risk}) + "\n")


def fit(histories: Sequence[History]) -> None:
    found: list[Case] = []
    for history in histories:
        embedder = HashEmbedder() if history.by_words else None
        with TextMemory(embedder=embedder, extractor=history.extractor, background=False) as memory:
            store(history, memory)
            found += cases(history, memory)
    write(found)
