"""Fit the tagger's weights for one kind of embedder, and choose its thresholds on the held-out chats."""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import torch
from torch import nn
from torch.nn import functional

import networks
from corpus import Chat, Message
from textmemory import HashEmbedder, TextMemory
from textmemory.embedding.records import Passes
from textmemory.language import tagger
from textmemory.language.tagger import FACT_LABELS, FLAGS, LABELS, REQUEST_LABELS, STANDING_LABELS, Reader, Variant
from textmemory.text.passages import last_question, located, passages, sentences
from variations import variations

EMBEDDERS = {"words": HashEmbedder(), "default": None, "multilingual": "multilingual"}
EPOCHS = {"default": 7, "multilingual": 5, "words": 8}
MEMBERS = {"default": 2, "multilingual": 1, "words": 1}  # one fit differs from the next by several points
WORDS_PER_BATCH, RATE = 1500, 4e-3
LONGEST = 1800  # characters of a message
ASKED_SHARE = 0.98  # of the lasting messages, for which `ask_llm="likely"` must call the LLM
LASTING_SHARE = 1 / 3  # the thresholds are chosen as if this many of the messages held a fact
# What a miss costs beside a false find. The block can pass over a spare fact, unless it stands,
# and a request that was never made takes something away.
MISS = {"keep": 2, "stand": 1, "obey": 0.8}
STANDING = {label for group in STANDING_LABELS for label in group}


class Example(NamedTuple):
    features: Any
    vectors: Any
    labels: Any
    flags: Any
    weights: Any
    """For each word: that of its label, and those of its flags."""


class Network(nn.Module):
    def __init__(self, dimensions: int) -> None:
        super().__init__()
        width = 48 if dimensions else 64
        self.table = nn.EmbeddingBag(tagger.BUCKETS, width, mode="sum")
        nn.init.normal_(self.table.weight, std=0.05)
        self.narrow = nn.Linear(dimensions, 112) if dimensions else None
        self.first = nn.LSTM(width + 112 * bool(dimensions), 96, bidirectional=True)
        self.summary = nn.Linear(192, 48)
        self.second = nn.LSTM(192 + 48, 80, bidirectional=True)
        self.head = nn.Linear(160, len(LABELS) + len(FLAGS))

    def read(self, inputs: Any) -> Any:
        """The second layer is also told of the whole message, as "translate this" may be far from a word."""
        states = self.dropped(self.first(self.dropped(inputs))[0])
        summary = self.summary(states).max(dim=0, keepdim=True).values.expand(states.shape[0], -1, -1)
        return self.head(self.dropped(self.second(torch.cat([states, summary], -1))[0]))

    def dropped(self, values: Any) -> Any:
        return values * (torch.rand_like(values) > 0.2) / 0.8 if self.training else values

    def forward(self, features: Any, vectors: Any = None) -> Any:
        """The inputs are word x message x feature."""
        kept = (torch.rand(features.shape) > 0.15) | (torch.arange(features.shape[-1]) >= 4)  # its shape and voice stay
        kept[..., :4] &= torch.rand(*features.shape[:2], 1) > 0.08
        words = self.table(features.flatten(0, 1), per_sample_weights=kept.flatten(0, 1) / 0.8)
        inputs = [words.unflatten(0, features.shape[:2])]
        if self.narrow:
            inputs.append(self.narrow(vectors) * (torch.rand(*features.shape[:2], 1) > 0.05))
        return self.read(torch.cat(inputs, -1))


class Exported(nn.Module):
    """The mean of some networks for one message, with nothing dropped, as `tagger.chances` runs it."""

    def __init__(self, members: Sequence[Network]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, features: Any, vectors: Any = None) -> Any:
        found, scale = [], torch.tensor([0.85 * 0.92] * 4 + [1.0] * 2)[:, None] / 0.8  # the shares that training keeps
        for network in self.members:
            inputs = [(network.table.weight[features] * scale).sum(1)]
            inputs += [network.narrow(vectors) * 0.95] if network.narrow else []
            logits = network.read(torch.cat(inputs, -1)[:, None])[:, 0]
            found.append(torch.cat([logits[:, : len(LABELS)].softmax(-1), logits[:, len(LABELS) :].sigmoid()], -1))
        return sum(found) / len(found)


def readers(variant: Variant, messages: Sequence[Message]) -> Iterator[tuple[Message, Reader]]:
    with TextMemory(embedder=EMBEDDERS[variant]) as memory:
        for start in range(0, len(messages), 64):
            page = messages[start : start + 64]
            with Passes(memory._scope.embedder).reader([p for m in page for p in passages(m.text[:LONGEST])]) as reader:
                yield from ((message, reader) for message in page)


def lead_of(message: Message) -> str:
    is_users = message.role == "user"
    return tagger.lead_for(message.text, last_question(message.before), message.borrowed) if is_users else ""


def example(message: Message, reader: Reader) -> Example:
    text, is_users = message.text[:LONGEST], message.role == "user"
    lead = tagger.words_of(lead_of(message), "lead", reader)
    words = tagger.words_of(text, "user" if is_users else "assistant", reader, tuple(passages(text)))
    starts, count = words.spans[:, 0], len(words.spans)
    labels, flags, weights = np.zeros(count, np.int64), np.zeros((count, 3)), np.zeros((count, 4))
    # Outside the marks it hardly matters where spans start, so long as sentences do.
    weights[:, :2] = 1, 0.1
    flags[np.isin(starts, [start for start, _ in located(text, sentences(text))]), 0] = 1
    for mark in message.marks:
        first, last = np.searchsorted(starts, [mark.start, mark.end])
        last += last < count and text[slice(*words.spans[last])] in ".!。！"
        labels[first:last] = LABELS.index(mark.label)
        if mark.label != "quoted":
            flags[first:last], weights[first:last] = (0, mark.needs_context, mark.changes), (1, 1.5, 1, 0.5)
            weights[first:last, 0] = np.clip(6 / max(last - first, 1), 1, 3)  # a short statement counts as much
        flags[first : first + 1, 0] = flags[last : last + 1, 0] = 1
        weights[first : first + 1, 1] = weights[last : last + 1, 1] = 1.5
    weights *= np.clip(np.sqrt(25 / count), 0.4, 1.5)  # long messages would drown the short ones
    vectors = [each.vectors for each in (lead, words) if each.vectors is not None]
    before = (len(lead.spans), 0)
    return Example(
        torch.tensor(np.concatenate([lead.features, words.features])),
        torch.tensor(np.concatenate(vectors), dtype=torch.float16) if vectors else None,
        torch.tensor(np.pad(labels, before)),
        *(torch.tensor(np.pad(each, (before, (0, 0))), dtype=torch.float32) for each in (flags, weights)),
    )


def batches(examples: Sequence[Example], rng: random.Random) -> list[list[Example]]:
    """Of messages with one length, or nearly so, as padding is read like any word."""
    by_length = defaultdict(list)
    for each in rng.sample(examples, len(examples)):
        length = len(each.labels)
        by_length[length if length < 30 else 30 + int(25 * np.log(length / 30))].append(each)
    found = []
    for some in by_length.values():
        size = int(np.clip(WORDS_PER_BATCH // len(some[0].labels), 12, 64))
        found += [some[start : start + size] for start in range(0, len(some), size)]
    return rng.sample(found, len(found))


def loss(network: Network, batch: Sequence[Example]) -> Any:
    features, vectors, labels, flags, weights = (
        None if column[0] is None else nn.utils.rnn.pad_sequence(list(column)) for column in zip(*batch, strict=True)
    )
    logits = network(features, None if vectors is None else vectors.float())
    chances = logits[..., : len(LABELS)].log_softmax(-1)
    exact = -chances.gather(-1, labels[..., None])[..., 0]
    # Whether it lasts matters more than which kind it is.
    lasting = chances[..., 1 : 1 + len(FACT_LABELS)].logsumexp(-1)
    passing = torch.cat([chances[..., :1], chances[..., 1 + len(FACT_LABELS) :]], -1).logsumexp(-1)
    coarse = -torch.where((labels > 0) & (labels <= len(FACT_LABELS)), lasting, passing)
    flagged = functional.binary_cross_entropy_with_logits(logits[..., len(LABELS) :], flags, reduction="none")
    return (((0.6 * exact + coarse) * weights[..., 0]).sum() + (flagged * weights[..., 1:]).sum()) / WORDS_PER_BATCH


def train(examples: Sequence[Example], epochs: int, seed: int) -> Network:
    torch.manual_seed(seed)
    rng, network = random.Random(seed), Network(0 if examples[0].vectors is None else examples[0].vectors.shape[1])
    optimizer = torch.optim.AdamW(network.parameters(), RATE, weight_decay=0.05, fused=True)
    rounds = [batches(examples, rng) for _ in range(epochs)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, sum(map(len, rounds)), pct_start=0.1)
    for number, some in enumerate(rounds, 1):
        total = 0.0
        for batch in some:
            optimizer.zero_grad()
            (value := loss(network, batch)).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimizer.step()
            schedule.step()
            total += value.item()
        print(f"Epoch {number}: loss {total / len(some):.3f}", flush=True)
    return network


def choose_thresholds(variant: Variant, chats: Sequence[Chat]) -> dict[str, float]:
    """To keep, to stand and to obey, the ones with the best F-score by whole messages."""
    files = [chat.file for chat in chats for message in chat.messages if message.role == "user"]
    rows = []
    for message, reader in readers(variant, [m for chat in chats for m in chat.messages if m.role == "user"]):
        tags = tagger.tag(message.text, "user", lead_of(message), reader)
        found, labels = [tag for tag in tags if tag.label in FACT_LABELS], {mark.label for mark in message.marks}
        best = [max([0, *(getattr(tag, field) for tag in found)]) for field in ("chance", "stands")]
        best.append(max([0, *(tag.chance for tag in tags if tag.label in REQUEST_LABELS)]))
        rows.append([*best, *(not labels.isdisjoint(some) for some in (FACT_LABELS, STANDING, REQUEST_LABELS))])
    chances, wanted = np.array(rows)[:, :3], np.array(rows)[:, 3:] > 0
    lasting = wanted[:, 0]
    weights = np.where(lasting, LASTING_SHARE / lasting.mean(), (1 - LASTING_SHARE) / (1 - lasting.mean()))
    chosen = {}
    for column, name in enumerate(MISS):
        levels, truth = np.arange(0.2, 0.96, 0.05).round(2), wanted[:, column]
        found = chances[:, column] >= levels[:, None]
        scores = (found & truth) @ weights / (found @ weights + MISS[name] * truth @ weights)
        chosen[name] = float(levels[best := int(np.convolve(np.pad(scores, 1, "edge"), [1, 1, 1], "valid").argmax())])
        for file in sorted(set(files)):
            hit, true = (each[np.array(files) == file] for each in (found[best], truth))
            counts = f"{(hit & true).sum()} of {true.sum()} found, and {(hit & ~true).sum()} of {(~true).sum()} others"
            print(f"{variant}, {name} from {chosen[name]}, {file}: {counts}")
    chosen["ask"] = round(float(np.quantile(chances[lasting, 0], 1 - ASKED_SHARE)), 2)
    return chosen


def fit(variant: Variant, chats: Sequence[Chat]) -> None:
    seen = [chat for chat in chats if not chat.is_held_out]
    messages = [
        message
        for chat in seen
        for message in chat.messages
        # Most replies are alike, and long.
        if message.text.strip() and (message.role == "user" or message.marks or crc32(message.text.encode()) % 4 == 0)
    ]
    messages = sorted([*messages, *variations(seen)], key=lambda message: len(message.text))  # they embed faster so
    examples = [example(*each) for each in readers(variant, messages)]
    print(f"{variant}: {len(examples):,} messages, {sum(len(each.labels) for each in examples):,} words", flush=True)
    members, sample = [train(examples, EPOCHS[variant], seed) for seed in range(MEMBERS[variant])], examples[0]
    inputs = {"features": sample.features} | ({} if sample.vectors is None else {"vectors": sample.vectors.float()})
    networks.export(Exported(members), inputs, tagger.MODELS / f"tagger-{variant}.onnx")
    chosen = choose_thresholds(variant, [chat for chat in chats if chat.is_held_out])
    (tagger.MODELS / f"tagger-{variant}.json").write_text(json.dumps(chosen) + "\n")
