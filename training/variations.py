"""More messages for the tagger, made from the written ones, so that it must judge by the right things."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from corpus import Chat, Mark, Message
from textmemory.language.tagger import FACT_LABELS
from textmemory.text.passages import last_question
from textmemory.text.terms import terms

# What sets text apart as someone else's in any language.
_WRAPPINGS = (
    ("```\n", "\n```"),
    ("```\n# ", "\n```"),
    ('"""', '"""'),
    ("> ", ""),
    ('text = "', '"'),
    *((f"<{name}>", f"</{name}>") for name in ("document", "attached_file", "context", "email", "pasted_text")),
)
_RARE = ("forget", "private", "remember")
_PLAY = "play"
_NAMED = (["people"], ["home"], ["work"], ["owns"], ["project"])
_AND = {"en": " and ", "de": " und ", "es": " y ", "fr": " et ", "pt": " e ", "it": " e ", "zh": "，", "ja": "、"}


def variations(chats: Sequence[Chat]) -> Iterator[Message]:
    rng, by_language = random.Random(0), defaultdict(list)
    for chat in chats:
        by_language[chat.language] += [message for message in chat.messages if message.role == "user"]
    for language, messages in by_language.items():
        statements = [
            _alone(message, mark)
            for message in messages
            for mark in message.marks
            if mark.label in FACT_LABELS
            and not mark.needs_context
            and len(message.text[mark.start : mark.end].encode()) > 11
        ]
        if statements:
            yield from _other_pastes(rng, messages, statements)
            yield from _other_sequels(rng, messages, statements)
            yield from _joined_messages(rng, messages, statements)
            yield from _joined_statements(rng, messages, statements, _AND[language])
            yield from _other_statements(rng, messages, statements)
            yield from _other_requests(rng, messages, statements)
            yield from _other_answers(rng, messages)
            yield from _fragments(rng, messages)
            yield from map(_retyped, rng.sample(statements, len(statements) // 4))
            yield from map(_carelessly, rng.sample(messages, len(messages) // 20))
            vital = [each for each in messages if any(mark.label in ("limit", "diet") for mark in each.marks)]
            some = [*rng.sample(vital, len(vital) // 3), *rng.sample(messages, len(messages) // 30)]
            yield from (_misspelt(rng, each) for each in some if len(each.text) < 300)


def _other_pastes(rng: random.Random, messages: list[Message], statements: list[Message]) -> Iterator[Message]:
    """True statements in the place of pasted text. They read the same, so only the words around them tell."""
    for message in messages:
        pastes = [mark for mark in message.marks if mark.label == "quoted" and mark.key != _PLAY]
        if len(pastes) == len(message.marks) == 1 and not message.text[pastes[0].start :].startswith("```"):
            head, tail = message.text[: pastes[0].start], message.text[pastes[0].end :]
            is_set_apart = re.search(r"[:：\n\"“„«「]\s*$|[.!] $", head) or (not head and len(tail) > 8)
            if is_set_apart and rng.random() < 0.8:
                yield _as_paste(head, _several(rng, statements, 4).text, tail)
    plain = [message for message in messages if not message.marks and len(message.text) < 60]
    for _ in range(len(statements) // 25):
        opening, closing = rng.choice(_WRAPPINGS)
        parts = [_as_paste(opening, _several(rng, statements, 2).text, closing), rng.choice(plain + statements)]
        yield _joined(rng.sample(parts, 2), "\n")


def _other_sequels(rng: random.Random, messages: list[Message], statements: list[Message]) -> Iterator[Message]:
    """True statements are played if they follow the start of a role-play, and true if they follow anything else."""
    vital = [each for each in statements if each.marks[0].label in ("limit", "diet", "name")]
    playing = [each for each in messages if any(mark.key == _PLAY for mark in each.marks)]
    pasting = [each for each in messages if any(mark.label == "quoted" and mark.key != _PLAY for mark in each.marks)]
    for start in [each for each in playing if not each.borrowed] * 3:
        yield _as_paste("", _several(rng, rng.choice([vital, statements]), 3).text, "")._replace(borrowed=start.text)
    for other in (*rng.sample(pasting, len(pasting) // 2), *rng.sample(messages, len(messages) // 25)):
        yield _several(rng, rng.choice([vital, statements]), 2)._replace(borrowed=other.text)


def _joined_messages(rng: random.Random, messages: list[Message], statements: list[Message]) -> Iterator[Message]:
    """Several statements at once, and statements among requests. Else only pasted text would be that long."""
    own = [each for each in messages if not any(mark.label == "quoted" or mark.needs_context for mark in each.marks)]
    own = [each for each in own if len(each.text) < 200]
    plain = [each for each in own if not each.marks and len(each.text) < 30]
    for _ in range(len(statements) // 25):
        yield _several(rng, statements, 6)
        yield _joined([_retyped(rng.choice(plain)), _several(rng, statements, 4)], " ")
        parts = [*rng.sample(own, rng.randint(1, 3)), rng.choice(statements)]
        yield _joined([_retyped(each) for each in rng.sample(parts, len(parts))], rng.choice("   \n"))


def _joined_statements(
    rng: random.Random, messages: list[Message], statements: list[Message], conjunction: str
) -> Iterator[Message]:
    """Two statements together, one of which may lean on the other, and a request that runs on into something else."""
    short = [_without_stop(each) for each in statements if len(each.text) < 45]
    vital = [each for each in short if each.marks[0].label in ("limit", "diet", "name")]
    requests = [
        _without_stop(each) for each in messages if not (each.marks or each.before) and 14 < len(each.text) < 45
    ]
    leaning = [_alone(each, mark) for each in messages for mark in each.marks[1:] if mark.needs_context]
    for statement in leaning * 2:
        yield _joined([rng.choice(short), statement], rng.choice([conjunction, ". ", ", "]))
    for _ in range(len(statements) // 12):
        parts = rng.sample([rng.choice(short), rng.choice(rng.choice([short, vital]))], 2)
        yield rng.choice([_retyped, _without_stop])(_joined(parts, rng.choice([conjunction, conjunction, ", "])))
        parts = [rng.choice(requests), rng.choice(rng.choice([short, vital, requests, requests]))]
        yield rng.choice([_retyped, _without_stop])(_joined(parts[:: rng.choice([1, 1, -1])], rng.choice([", ", ". "])))


def _other_statements(rng: random.Random, messages: list[Message], statements: list[Message]) -> Iterator[Message]:
    """One statement in the place of another.

    A health limit may be told anywhere that any fact is. After a colon, only the words before it tell what is pasted.
    """
    limits = [each for each in statements if each.marks[0].label in ("limit", "diet")]
    hosts = [
        each for each in messages if len(each.marks) == 1 and each.marks[0].label in FACT_LABELS and not each.before
    ]
    hosts = [each for each in hosts if each.marks[0].start > 3 and len(each.text) < 300]
    announced = [each for each in hosts if re.search(r"[:：] ?$", each.text[: each.marks[0].start])]
    for some, others in ((rng.sample(hosts, len(hosts) // 5), limits), (announced * 2, statements)):
        for host in some:
            start, end = host.marks[0][1:3]
            head, tail = host.text[:start], "." * (host.text[end - 1] == ".") + host.text[end:]
            yield _joined([Message("user", head), _without_stop(rng.choice(others)), Message("user", tail)], "")


def _other_requests(rng: random.Random, messages: list[Message], statements: list[Message]) -> Iterator[Message]:
    """Each request to remember or to forget with other subjects, and with a statement beside it."""
    requests = [each for each in messages if any(mark.label in _RARE for mark in each.marks)]
    topics = [_alone(each, mark) for each in requests for mark in each.marks if mark.label == "topic"]
    for request in requests * 3:
        parts, done = [], 0
        for mark in request.marks:
            others = topics if mark.label == "topic" else statements if mark.label in FACT_LABELS else None
            own = _alone(request, mark)
            parts += [Message("user", request.text[done : mark.start]), own]
            if others and rng.random() < 0.75:
                parts[-1:] = _without_stop(rng.choice(others)), Message("user", "." * own.text.endswith("."))
            done = mark.end
        varied = _joined([*parts, Message("user", request.text[done:])], "")
        if rng.random() < 0.12:
            varied = _joined([_retyped(varied), _retyped(rng.choice(statements))], " ")
        yield rng.choice([_retyped, _without_stop])(varied)
    # As many more of the messages that only have a request's words, or those words alone would seem to be one.
    own = Counter(
        word for each in requests for mark in each.marks for word in _words(each, mark) if mark.label in _RARE
    )
    anywhere = Counter(word for each in messages for word in set(terms(each.text[:300])))
    typical = {word for word, count in own.items() if count > max(3, anywhere[word] / 5)}
    alike = [each for each in messages if not each.marks and len(each.text) < 120 and typical & set(terms(each.text))]
    yield from (rng.choice([_retyped, _without_stop])(each) for each in alike * 3)


def _words(message: Message, mark: Mark) -> set[str]:
    return set(terms(message.text[mark.start : mark.end]))


def _fragments(rng: random.Random, messages: list[Message]) -> Iterator[Message]:
    """A few words of a request, alone or before another, are no statement, though many statements are as terse."""
    plain = [each for each in messages if not each.marks and 30 < len(each.text) < 200 and " " in each.text.strip()]
    for message in rng.sample(plain, len(plain) // 6):
        words = message.text.split()
        some = " ".join(words[(start := rng.randrange(1, len(words))) : start + rng.randint(1, 5)])
        yield Message("user", rng.choice([some, some, f"{some}, {rng.choice(plain).text}"]))


def _other_answers(rng: random.Random, messages: list[Message]) -> Iterator[Message]:
    """Only its question tells what a bare name names. It says nothing unasked, and users pass over questions."""
    questions = [each.before for each in messages if last_question(each.before)]
    bare = [each for each in messages if last_question(each.before) and len(each.text.split()) < 3]
    names = [each for each in bare if [mark.label for mark in each.marks] in (["name"], *_NAMED)]
    names = [each for each in names if each.marks[0].label == "name" or not each.text.islower()]
    for asked in names * 4:
        name = rng.choice([each for each in names if not any(map(str.isdigit, each.text))])
        mark = name.marks[0]._replace(label=asked.marks[0].label, needs_context=asked.marks[0].needs_context)
        yield name._replace(before=asked.before, marks=(mark,))
    yield from (
        Message("user", each.text) for each in bare if each.marks and all(mark.needs_context for mark in each.marks)
    )
    unasked = [each for each in messages if not each.before and 20 < len(each.text) < 120]
    for message in rng.sample(unasked, len(unasked) // 12) if questions else ():
        yield message._replace(before=rng.choice(questions))


def _alone(message: Message, mark: Mark) -> Message:
    text = message.text[mark.start : mark.end]
    return Message("user", text, (mark._replace(start=0, end=len(text)),))


def _several(rng: random.Random, statements: list[Message], most: int) -> Message:
    return _joined([_retyped(each) for each in rng.sample(statements, rng.randint(1, most))], " ")


def _as_paste(head: str, text: str, tail: str) -> Message:
    return Message("user", head + text + tail, (Mark("quoted", len(head), len(head + text)),))


def _joined(parts: Sequence[Message], between: str) -> Message:
    marks, offset = [], 0
    for part in parts:
        marks += [mark._replace(start=mark.start + offset, end=mark.end + offset) for mark in part.marks]
        offset += len(part.text) + len(between)
    return Message("user", between.join(part.text for part in parts), tuple(marks))


def _without_stop(message: Message) -> Message:
    text = message.text.rstrip(".。!") or message.text
    return Message("user", text, tuple(mark._replace(end=min(mark.end, len(text))) for mark in message.marks))


def _retyped(message: Message) -> Message:
    """With a capital and a full stop."""
    text = re.sub(r"^[a-z]|\bi\b", lambda letter: letter[0].upper(), message.text)
    text += ("。" if text[-1] > "\u2e80" else ".") * text[-1].isalnum()
    marks = (mark._replace(end=len(text)) if mark.end == len(message.text) else mark for mark in message.marks)
    return Message("user", text, tuple(marks))


def _carelessly(message: Message) -> Message:
    """With no capitals and no stops. The length stays, and so the marks do."""
    text = "".join(char.lower()[0] for char in re.sub(r"[.,!?](?=\s|$)", " ", message.text))
    return message._replace(text=text) if text.strip() else message


def _misspelt(rng: random.Random, message: Message) -> Message:
    """With two letters swapped, or one typed for the next, in some of its longer words."""

    def slip(word: re.Match[str]) -> str:
        at, text = rng.randrange(1, len(word[0]) - 1), word[0]
        return text[:at] + text[at + 1] + text[at + rng.randrange(2)] + text[at + 2 :] if rng.random() < 0.35 else text

    return message._replace(text=re.sub("[a-z]{6,}", slip, message.text))
