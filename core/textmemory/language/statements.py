"""The built-in extractor: the statements that the tagger marked in a user's turn, in their own words."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from textmemory.language.claims import HOLDS_A_SECRET, MOST_FACTS, Claim, Exchange, Skipped
from textmemory.language.tagger import FACT_LABELS, LONGEST_STATEMENT, Thresholds, speaks_of_oneself, tags_of
from textmemory.records import Kind, Record
from textmemory.records.tags import Tag
from textmemory.text.passages import last_question, located, sentences
from textmemory.text.secrets import MASK, has_secret
from textmemory.text.terms import vocabulary, words

COMMITMENT = "commitment"
"""The category of an assistant's turn that promises or settles something."""

# Where the category and the kind are not the label itself and "semantic".
_FIELDS: dict[str, tuple[str, Kind]] = {
    "limit": ("health", "semantic"),
    "rule": ("instruction", "procedural"),
    "like": ("preference", "semantic"),
    "owns": ("possession", "semantic"),
    "plan": ("plan", "episodic"),
    "event": ("event", "episodic"),
    "about": ("other", "semantic"),
}
_STAND_ON_REQUEST = ("like", "habit", "rule", "limit", "name")
_REACH = 240  # characters: how far back in its message a statement takes the words that it needs
_LINK = r"[\s,;:，、]|\b(?:and|but|btw|und|et|y|e)(?!\S)"
_LOOSE_ENDS = re.compile(rf"\A(?:{_LINK})+|(?:[\s,;:，、]| (?:and|but|und|et)\b){{1,6}}\Z")
_THIRD_PERSON = vocabulary("she he shes hes her his him they theyre their sie er ella él elle il ela ele lei lui")


def extract(exchange: Exchange, least: Thresholds) -> list[Claim | Skipped]:
    """The turn's facts, those that stand first, and then what was left out and why."""
    turn, skipped = exchange.turn, []
    secrets = [sentence for sentence in sentences(turn.text) if has_secret(sentence)]
    found = [(tag, _claim(tag, exchange, least)) for tag in _statements(turn, least)]
    safe = {claim.text: (tag, claim) for tag, claim in found if not _reveals_a_secret(claim, secrets)}
    if secrets or any(claim.text not in safe for _, claim in found):
        skipped.append(Skipped(HOLDS_A_SECRET, ""))
    by_worth = sorted(safe.values(), key=lambda each: (each[1].importance != "high", -each[0].chance))
    if overflow := by_worth[MOST_FACTS:]:
        skipped.append(Skipped(f"more than {MOST_FACTS} facts in one turn", "\n".join(c.text for _, c in overflow)))
    kept = sorted(by_worth[:MOST_FACTS], key=lambda each: (each[1].importance != "high", each[0].start))
    return [*(claim for _, claim in kept), *skipped]


def category_of(label: str) -> str:
    return _FIELDS.get(label, (label,))[0]


def settled_first(reply: Record, room: int) -> str:
    """A reply that is too long for the room, with what it promises or settles in front."""
    settled = [reply.text[tag.start : tag.end] for tag in tags_of(reply) if tag.label == "settled" and tag.is_likely]
    return " ".join([*settled, reply.text]) if len(reply.text.encode()) > room else reply.text


def asks_to_remember(turn: Record) -> bool:
    return any(tag.label == "remember" and tag.is_likely for tag in tags_of(turn))


def may_hold_a_fact(exchange: Exchange, least: Thresholds) -> bool:
    """Whether the tagger sees anything in an exchange: a faint statement or correction, a request, or a promise."""
    tags = [tag for turn in (exchange.turn, exchange.reply) if turn for tag in tags_of(turn)]
    return any(tag.chance >= (least.ask if tag.label in FACT_LABELS else 0.5) for tag in tags if tag.label != "quoted")


def _statements(turn: Record, least: Thresholds) -> list[Tag]:
    """The tags to keep. One that depends on earlier words of its message is extended back to take them in."""
    found: list[Tag] = []
    for tag in _kept(turn, least):
        previous = found[-1] if found else None
        if _cannot_stand_alone(turn.text, tag, previous):
            tag = tag._replace(needs_context=1)
        if tag.needs_context <= 0.5:
            found.append(tag)
        elif previous and previous.start >= tag.start - _REACH:
            stronger = tag if tag.stands > previous.stands else previous
            found[-1] = stronger._replace(start=previous.start, end=tag.end, needs_context=previous.needs_context)
        else:
            found.append(_from_sentence_start(turn.text, tag))
    return found


def _from_sentence_start(text: str, tag: Tag) -> Tag:
    """Extend a tag back to the start of its sentence or, if that opens with a "she", to the sentence before."""
    reach = max(tag.start - _REACH, 0)
    before = text[reach : tag.start] + "|"  # the bar stands for the statement, which may start a sentence itself
    starts = [reach + start for start, _ in located(before, sentences(before))]
    if reach:  # the first sentence is cut short
        starts = starts[1:]
    if starts and starts[-1] == tag.start and _speaks_of_another(text[tag.start : tag.end]):
        starts.pop()
    if not starts:
        return tag
    opens_the_message = not text[: starts[-1]].strip()  # then it may still need the turn before
    return tag._replace(start=starts[-1], needs_context=tag.needs_context if opens_the_message else 0)


def _cannot_stand_alone(text: str, tag: Tag, before: Tag | None) -> bool:
    """Whatever the tagger thinks: a statement that opens with a "she", or goes on from the last one with no "I".

    It goes on from one of its own kind in the same sentence. A health limit also goes on from a statement about
    someone else, as it may be theirs.
    """
    statement = _LOOSE_ENDS.sub("", text[tag.start : tag.end])
    if not _THIRD_PERSON.isdisjoint(words(statement)[:1]):
        return True
    if before is None or _LOOSE_ENDS.sub("", text[before.end : tag.start].lstrip(".")):
        return False
    if (before.label, tag.label) == ("people", "limit"):
        return not speaks_of_oneself(statement)
    is_same_sentence = len(sentences(text[before.end - 1 : tag.start + 1])) == 1
    return before.label == tag.label and is_same_sentence and not speaks_of_oneself(" ".join(words(statement)[:2]))


def _kept(turn: Record, least: Thresholds) -> Iterator[Tag]:
    """The statements that are likely enough, or that follow a request to remember. None that follows one to forget."""
    previous = None  # the label of the tag before, if it is likely
    for tag in _with_what_is_asked_for(turn):
        text = _LOOSE_ENDS.sub("", turn.text[tag.start : tag.end]) if tag.end - tag.start <= LONGEST_STATEMENT else ""
        if tag.label in FACT_LABELS and any(map(str.isalnum, text)):
            if previous == "remember":
                yield tag._replace(stands=1) if tag.label in _STAND_ON_REQUEST else tag
            elif previous != "forget" and (tag.chance >= least.keep or tag.stands >= least.stand):
                yield tag
        previous = tag.label if tag.is_likely and text else None


def _with_what_is_asked_for(turn: Record) -> Iterator[Tag]:
    """Where no statement follows a request to remember, the rest of its sentence counts as one."""
    tags = tags_of(turn)
    for tag, following in zip_longest(tags, tags[1:]):
        yield tag
        if tag.label == "remember" and tag.is_likely and not (following and following.label in FACT_LABELS):
            rest = turn.text[tag.end : tag.end + LONGEST_STATEMENT]
            if rest.strip() and rest.lstrip()[0] not in ".!?":
                start, end = next(located(rest, sentences(rest)))
                yield Tag(tag.end + start, tag.end + end, "about", chance=1, stands=0, needs_context=0, changes=0)


def _claim(tag: Tag, exchange: Exchange, least: Thresholds) -> Claim:
    text = _LOOSE_ENDS.sub("", exchange.turn.text[tag.start : tag.end])
    stands = tag.stands >= least.stand
    label = "about" if tag.label in ("name", "rule") and not stands else tag.label
    category, kind = _FIELDS.get(label, (label, "semantic"))
    question = _context(text, exchange, least) if tag.needs_context > 0.5 else None
    return Claim(text, kind, "high" if stands else "medium", category, question=question)


def _context(text: str, exchange: Exchange, least: Thresholds) -> str | None:
    """What a statement depends on in an earlier turn: who "she" is, or the question that it answers."""
    earlier = exchange.earlier
    if earlier and _speaks_of_another(text):
        people = [tag for tag in _statements(earlier, least) if tag.label == "people"]
        if people and not has_secret(who := earlier.text[people[-1].start : people[-1].end]):
            return who
    return question_before(exchange.turn, exchange.before) or None


def question_before(turn: Record, before: Record | None) -> str:
    is_another = before and (before.role, before.speaker) != (turn.role, turn.speaker)
    return last_question(before.text) if before and is_another else ""


def _speaks_of_another(text: str) -> bool:
    return not _THIRD_PERSON.isdisjoint(words(text)[:4]) or any(each in text[:4] for each in "他她彼")


def _reveals_a_secret(claim: Claim, secrets: list[str]) -> bool:
    """A secret may be cut off from its label, so its sentence has to hold it still without the statement."""
    rests = [sentence.replace(claim.text, "") for sentence in secrets if claim.text in sentence]
    asked = claim.question and has_secret(f"{claim.question.rstrip('?？')}: {claim.text}")
    return bool(asked or MASK in claim.text or has_secret(claim.text) or not all(map(has_secret, rests)))
