"""Histories with probes, for fitting the block's score: the written ones in several forms, and the public sets."""

import random
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from corpus import PROBED_AT, Chat, Probe, Request, rows
from paraphrases import as_an_llm
from textmemory.language.claims import Extractor
from textmemory.language.tagger import FACT_LABELS

# PrefEval is left out, as its filler is the one sample of real traffic to measure on.
PUBLIC = ("beam", "dated", "implicit", "locomo", "longmemeval", "memdaily", "memora", "periods", "realtalk", "xpersona")
QUESTIONS_PER_SET = 400


class Question(NamedTuple):
    probe: Probe
    at: datetime
    evidence: Sequence[str] = ()
    """In a public set, the ids of the turns that are needed. The probe's one need is then the answer."""


class History(NamedTuple):
    group: str
    number: int
    """Shared by all the forms of one chat, so that they are held out together."""
    messages: list[dict[str, Any]]
    questions: list[Question]
    notes: Sequence[dict[str, Any]] = ()
    by_words: bool = False
    """It is stored with an embedder that knows nothing of meaning, as a stand-in for any weak one."""
    extractor: Extractor | str = "rules"


def written(chats: Sequence[Chat], requests: Sequence[Request], public: Path) -> Iterator[History]:
    rng = random.Random(0)
    crowd = [chat["turns"] for name in ("tasks", "writing") for chat in rows(public / f"typed/fit/{name}.jsonl.gz")]
    crowd = [turns[:6] for turns in crowd if len(turns) > 1]
    crowd += [
        [{"role": m.role, "text": m.text} for m in chat.messages]
        for chat in chats
        if chat.file == "traffic" and not any(mark.label in FACT_LABELS for m in chat.messages for mark in m.marks)
    ]
    for number, chat in enumerate(chat for chat in chats if chat.probes):
        needless = [r.text for r in requests if r.language == chat.language and r.intent in ("general", "chatter")]
        probes = [*chat.probes, *(Probe("nothing", text, [], [], []) for text in rng.sample(needless, 4))]
        messages = [{"role": m.role, "content": m.text, "at": m.at, "session": f"s{m.session}"} for m in chat.messages]
        group = "other languages" if chat.language != "en" else chat.file
        whole = History(group, number, messages, [Question(probe, PROBED_AT) for probe in probes])
        yield whole
        if number % 3 == 0:
            yield whole._replace(group="by words", by_words=True)
        if number % 3 == 1:
            earlier = [
                {
                    "role": turn["role"],
                    "content": turn["text"],
                    "at": datetime(2025, 6, 1) + timedelta(n),
                    "session": f"c{n}",
                }
                for n, turns in enumerate(rng.sample(crowd, 70))
                for turn in turns
            ]
            yield whole._replace(group="crowded", messages=earlier + messages)
        if chat.language == "en" and number % 3 != 1:
            yield whole._replace(group="by an llm", extractor=as_an_llm(chat))
        yield from _short(whole, chat, rng)


def _short(whole: History, chat: Chat, rng: random.Random) -> Iterator[History]:
    """A new user's history of a few exchanges, or a few notes, with the probes that it can answer."""
    exchanges = [whole.messages[n : n + 2] for n, m in enumerate(chat.messages) if m.role == "user"]
    statements = [
        {"text": m.text[mark.start : mark.end], "at": m.at}
        for m in chat.messages
        for mark in m.marks
        if mark.label in FACT_LABELS and not mark.needs_context
    ]
    for size in (2, 5, 12):
        some = [m for n in sorted(rng.sample(range(len(exchanges)), size)) for m in exchanges[n]]
        short = whole._replace(group="short", messages=some, by_words=rng.random() < 0.3)
        yield _answerable(short, " ".join(m["content"] for m in some), rng)
    for size in (3, 25):
        notes = rng.sample(statements, min(size, len(statements)))
        short = whole._replace(group="notes", messages=[], notes=notes, by_words=rng.random() < 0.3)
        yield _answerable(short, " ".join(note["text"] for note in notes), rng)


def _answerable(history: History, said: str, rng: random.Random) -> History:
    found = [q for q in history.questions if any(w.lower() in said.lower() for item in q.probe.needs for w in item)]
    found = [each for each in found if each.probe.category != "last-time"]
    needless = [each for each in history.questions if not each.probe.needs]
    return history._replace(
        questions=[*rng.sample(found, min(len(found), 8)), *rng.sample(needless, 3), *needless[-2:]]
    )


def public_sets(folder: Path) -> Iterator[History]:
    rng = random.Random(0)
    for name in PUBLIC:
        found = rows(folder / f"recall/{name}.jsonl.gz")
        for number, history in enumerate(found):
            asked = history["questions"]
            questions = [
                Question(
                    Probe(name, each["text"], [], [[each["answer"]]], []),
                    datetime.fromisoformat(each["time"]) if each["time"] else datetime.now(UTC),
                    each["evidence"],
                )
                for each in rng.sample(asked, min(len(asked), -(-QUESTIONS_PER_SET // len(found))))
            ]
            messages = [
                {"id": t["id"], "role": t["role"], "content": t["text"], "at": t["time"], "session": t["session"]}
                | ({"name": t["speaker"]} if t["speaker"] != t["role"] else {})
                for t in history["turns"]
            ]
            yield History(name, number, messages, questions)
