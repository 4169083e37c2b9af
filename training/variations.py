"""More messages for the tagger, made from the written ones, so that it must judge by the right things."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from corpus import Chat, Mark, Message
from textmemory.language.tagger import FACT_LABELS
from textmemory.text.passages import last_question

# What sets text apart as someone else's in any language.
_WRAPPINGS = (
    ("```\n", "\n```"),
    ("```\n# ", "\n```"),
    ('"""', '"""'),
    ("> ", ""),
    ('text = "', '"'),
    *((f"<{name}>", f"</{name}>") for name in ("document", "attached_file", "context", "email", "pasted_text")),
)


def variations(chats: Sequence[Chat]) -> Iterator[Message]:
    rng, by_language = random.Random(0), defaultdict(list)
    for chat in chats:
        by_language[chat.language] += [message for message in chat.messages if message.role == "user"]
    for messages in by_language.values():
        statements = [
            _alone(message, mark)
            for message in messages
            for mark in message.marks
            if mark.label in FACT_LABELS and not mark.leans and len(message.text[mark.start : mark.end].encode()) > 11
        ]
        if statements:
            yield from _other_pastes(rng, messages, statements)
            yield from _joined_messages(rng, messages, statements)
            yield from _other_answers(rng, messages)
            yield from map(_retyped, rng.sample(statements, len(statements) // 3))
            yield from map(_carelessly, rng.sample(messages, len(messages) // 20))


def _other_pastes(rng: random.Random, messages: list[Message], statements: list[Message]) -> Iterator[Message]:
    """True statements in the place of pasted text. They read the same, so only the words around them tell."""
    for message in messages:
        pastes = [mark for mark in message.marks if mark.label == "quoted"]
        if len(pastes) == len(message.marks) == 1 and not message.text[pastes[0].start :].startswith("```"):
            head, tail = message.text[: pastes[0].start], message.text[pastes[0].end :]
            if len(head + tail) > 8:
                yield _as_paste(head, _several(rng, statements, 4).text, tail)
    plain = [message for message in messages if not message.marks and len(message.text) < 60]
    for _ in range(len(statements) // 40):
        opening, closing = rng.choice(_WRAPPINGS)
        parts = [_as_paste(opening, _several(rng, statements, 2).text, closing), rng.choice(plain + statements)]
        yield _joined(rng.sample(parts, 2), "\n")


def _joined_messages(rng: random.Random, messages: list[Message], statements: list[Message]) -> Iterator[Message]:
    """Several statements at once, and statements among requests. Else only pasted text would be that long."""
    own = [each for each in messages if not any(mark.label == "quoted" or mark.leans for mark in each.marks)]
    own = [each for each in own if len(each.text) < 200]
    for _ in range(len(statements) // 20):
        yield _several(rng, statements, 6)
        parts = [*rng.sample(own, rng.randint(1, 3)), rng.choice(statements)]
        yield _joined([_retyped(each) for each in rng.sample(parts, len(parts))], rng.choice("   \n"))


def _other_answers(rng: random.Random, messages: list[Message]) -> Iterator[Message]:
    """Any name answers a question for one, a bare answer says nothing unasked, and users pass over questions."""
    questions = [each.before for each in messages if last_question(each.before)]
    bare = [each for each in messages if last_question(each.before) and len(each.text.split()) < 3]
    names = [each for each in bare if [mark.label for mark in each.marks] == ["name"]]
    yield from (rng.choice(names)._replace(before=each.before) for each in names * 3)
    yield from (Message("user", each.text) for each in bare if each.marks and all(mark.leans for mark in each.marks))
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
