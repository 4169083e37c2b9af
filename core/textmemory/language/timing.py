"""When the thing that a fact speaks of takes place."""

import re
from datetime import date, datetime, time, tzinfo

from textmemory.language import ngrams
from textmemory.language.traits import Trait, traits
from textmemory.records import Record
from textmemory.text.date_words import in_english
from textmemory.text.dates import Span, clock, english_mentions

_CALLED_OFF = re.compile(
    r"(?<!-)cancel|called off|\b(?:is|s|are) off\b|not (?:going|happening)|fell through|scrapped|abgesagt"
    r"|fallt aus|storniert|annul|anul|desmarc|disdett|取消|不去了|中止|キャンセル|なくなっ|なくなり"
)
_MOVED = re.compile(
    r"\b(?:moved|pushed|resched|postpon|brought forward|bumped|slipped|shifted|verschoben|verlegt|aplaz|pospu|decal"
    r"|reporte|repouss|adiad|remarc|spostat|rimandat|rinviat)|改到|改成|推迟|提前|延期|変更|ずれ"
)
# What has been so since a date does not end with it, and what has not happened "in 3 weeks" is not three weeks ahead.
_DURATION = re.compile(
    r"\b(?:since|as of)(?: \w+){1,2}"
    r"|\b(?:ha(?:ve|s|d) ?n[o'’]?t|1th time)\b(?:(?!\b(?:but|and|so)\b)[^.,;!?]){0,80}?"
    r" in \w+ (?:day|week|month|year)\b"
)
_AGAINST = 8  # how much further away a date counts, if it lies on the wrong side of today for its fact
_LONGEST = 600  # characters: a longer text is about more than one day
LAST_MOMENT = time(23, 59, 59)


def calls_off(text: str) -> bool:
    return bool(_CALLED_OFF.search(ngrams.normalized(text)))


def reschedules(text: str) -> bool:
    return bool(_MOVED.search(ngrams.normalized(text)))


def zone_of(record: Record, likely: tzinfo | None) -> tzinfo | None:
    """The `likely` zone if it fits the record's offset, as a zone knows of summer time. Otherwise the bare offset."""
    said = record.local_at
    return likely if likely and said.astimezone(likely).utcoffset() == said.utcoffset() else said.tzinfo


def happening(record: Record, zone: tzinfo | None) -> tuple[datetime, datetime] | None:
    """Its start and its end, counted from the day when it was said, in the speaker's time zone."""
    said, text = record.local_at, record.text
    if len(text) > _LONGEST or record.kind == "procedural":
        return None
    found = english_mentions(_DURATION.sub("", in_english(text)), said.date())
    is_one_visit = record.category in ("people", "health") and len(found) == 1
    if record.category not in ("plan", "event", None) and not is_one_visit:  # then "Friday" means every Friday
        found = [each for each in found if not each.is_weekday]
    if not found or calls_off(text):
        return None
    is_moved = reschedules(text)
    is_past = not is_moved and record.category != "plan" and (record.category == "event" or traits(text) & Trait.PAST)
    chosen = [min(each.readings, key=lambda span: _distance(span, said.date(), bool(is_past))) for each in found]
    if is_moved and not re.search(r"\b(?:not|instead of)\b", text):  # "moved from the 3rd to the 10th"
        first, last = chosen[-1]
        first = last if re.search(r"\bfrom\b", text) else first
    else:  # of "booked it today for 3 May", the day that is to come
        first, last = next((span for span in chosen if span.first > said.date()), chosen[0])
    start = clock(text) if first == last else None
    zone = zone_of(record, zone)
    return datetime.combine(first, start or time(), zone), datetime.combine(last, LAST_MOMENT, zone)


def _distance(span: Span, today: date, is_past: bool) -> int:
    before, after = max((today - span.last).days, 0), max((span.first - today).days, 0)
    return before + _AGAINST * after if is_past else _AGAINST * before + after
