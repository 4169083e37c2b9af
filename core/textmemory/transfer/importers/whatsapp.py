"""WhatsApp's "Export chat", from a phone or the desktop, in any region's form."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from textmemory.errors import InvalidInputError
from textmemory.read.sessions import LONG_PAUSE
from textmemory.support import limits
from textmemory.transfer.importers.conversations import Log, add_logs
from textmemory.transfer.importers.dates import Dates
from textmemory.transfer.importers.dialects import LeftOut
from textmemory.transfer.importers.input_file import HEAD, InputFile, blaming, check_count
from textmemory.transfer.importers.plan import Plan

_DAY = r"(?P<day>\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4})\.?"
_TIME = (
    r"(?P<before>[^\d\]]{0,12}?)(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?P<second>[:.]\d\d)?(?P<after>[^\d\],–-]{0,16}?)"
)
_HEADERS = [
    re.compile(rf"\[{_DAY}[,،]? {_TIME}\] (?P<rest>.*)"),
    re.compile(rf"\[{_TIME}, {_DAY}\] (?P<rest>.*)"),
    re.compile(rf"{_DAY}[,،]? {_TIME}(?(second)(?!)) [–-] (?P<rest>.*)"),  # with seconds, it is some program's log
]
_AM_PM = {
    **dict.fromkeys(
        ["am", "vorm", "fm", "öö", "ص", "πμ", "上午", "早上", "凌晨", "清晨", "午前", "오전", "damanhã", "damadrugada"],
        "am",
    ),
    **dict.fromkeys(
        ["pm", "nachm", "em", "ös", "م", "μμ", "下午", "中午", "傍晚", "晚上", "午後", "오후", "datarde", "danoite"],
        "pm",
    ),
    **dict.fromkeys(["", "à", "às", "um", "kl", "klo", "uhr", "h"], ""),
}
_MARKS = "\u200e\u200f\u202a\u202c\u2068\u2069"
# A colon inside a quotation is part of a notice, such as: Ann changed the subject to "Trip: Rome"
_SPEAKER = re.compile(r"""(?P<name>(?:(?! ["“„«][^"”“»]*:)[^\n]){1,80}?):(?: |$)""", re.MULTILINE)
_NOT_SAID = re.compile(
    r"<[^<>]*>|null|This message was deleted\.?|You deleted this message\.?|[A-Z]{3}-\d{8}-WA\d+\.\w+ \(.+\)"
)
# An iPhone starts its notices with a direction mark, but so may a person. These words tell them apart.
_NOTICE = re.compile(
    r"""(?:omitted|weggelassen|omitid[oa]|ocultad[oa]|omise?|absente?|omess[ao]|weggelaten|\ left|\ admin)\.?$
    | end-to-end | ende-zu-ende | extremo\ a\ extremo | bout\ en\ bout | ponta\ a\ ponta | ^location:
    | (?:nachricht|mensaje|message[mn]?|messaggio|bericht)\b.{0,12}\b(?:gelöscht|elimina|supprimé|apagad|verwijderd)
    | eliminó\ este | ^(?:missed\ )?(?:voice|video)\ call | (?:sprach|video)anruf | security\ code | is\ a\ contact
    | \b(?:added|removed)\ you\b | ^you\ (?:added|removed|blocked|unblocked|pinned)\b | waiting\ for\ this\ message
    | (?:created|changed|joined|deleted)\ .{0,20}(?:group|subject|phone\ number|invite\ link) | disappearing\ mess""",
    re.IGNORECASE | re.VERBOSE,
)
_LEEWAY = timedelta(days=1)  # times step back when the phone changes zones
_EDITED = re.compile(r" ?\u200e<[^<>\n]*>$| <This message was edited>$")


def matches(source: InputFile) -> bool:
    headers = list(map(_header, [line for line in source.text[:HEAD].splitlines() if line.strip()][:20]))
    return any(headers[:3]) and any(_SPEAKER.match(header["rest"]) for header in headers if header)


def read(source: InputFile, plan: Plan) -> None:
    check_count(source.text.count("\n"), "lines")
    _check_lengths(source.text)
    lines = source.text.split("\n")
    starts = _starts(list(_entries(lines, source.date_order)), lines)
    above = [number for number, line in enumerate(lines[: starts[0].place], 1) if line.strip()]
    logs, last = [Log("", {}, [(f"Line {each}", LeftOut("it is above the first message")) for each in above])], None
    for (place, rest, _, at), end in zip(starts, [*(each.place for each in starts[1:]), None], strict=True):
        if last and at - last >= LONG_PAUSE:
            logs.append(Log(f"Line {place + 1}", {}, []))
        whole = "\n".join([rest, *lines[place + 1 : end]]).rstrip()
        logs[-1].messages.append((f"Line {place + 1}", _message(whole, str(at), lines[place][0] == "\u200e")))
        last = at
    add_logs(plan, logs, Dates((), None))


def _check_lengths(text: str) -> None:
    """Refuse a message that is over the limit before the text is split, which would copy it."""
    start, first = 0, 1
    for number, line in enumerate(re.finditer(r"(?m)^(.{0,200}).*", text), 1):
        start, first = (line.start() + len(line[1]), number) if _header(line[1]) else (start, first)
        if line.end() - start > limits.TEXT_CHARS:
            raise InvalidInputError(f"Line {first}: The message is over the limit of {limits.TEXT_CHARS:,} characters.")


class _Entry(NamedTuple):
    """A line that starts with a date and a time."""

    place: int
    rest: str
    speaker: str | None
    at: datetime


def _entries(lines: list[str], date_order: str | None) -> Iterator[_Entry]:
    """Those in the file's own form. A time that cannot be read is a fault only where someone speaks."""
    headers = [(place, header) for place, line in enumerate(lines) if (header := _header(line))]
    if not headers:
        raise InvalidInputError("No line starts with a date and a time, as WhatsApp's do. Name another format.")
    first = headers[0][1]
    found = [(place, each, _SPEAKER.match(each["rest"])) for place, each in headers if each.re is first.re]
    days = (header["day"] for _, header, said in found if said or header is first)
    dates = Dates(days, date_order, among=("dmy", "mdy"))
    for place, header, said in found:
        at = None
        with blaming(f"Line {place + 1}") if said or header is first else suppress(InvalidInputError):
            at = dates.as_written(f"{header['day']} {_clock(header)}", "The date")
        if at:
            yield _Entry(place, header["rest"], said["name"] if said else None, at)


def _starts(entries: list[_Entry], lines: list[str]) -> list[_Entry]:
    """The entries that start a message, and not those typed inside one, such as a list of appointments."""
    spoken = [entry for entry in entries if entry.speaker]
    speakers, places = Counter(entry.speaker for entry in spoken), {entry.place for entry in entries}
    starts = entries[:1]
    for entry in entries[1:]:
        before, following = starts[-1].at, bisect(spoken, entry)
        after = spoken[following].at if following < len(spoken) else entry.at if entry.speaker else datetime.max
        is_out_of_order = before <= after and max(before - entry.at, entry.at - after) > _LEEWAY
        if entry.speaker:
            is_typed = is_out_of_order and speakers[entry.speaker] == 1
        else:  # a notice is one line, and starts with a name or a capital
            goes_on = entry.place + 1 not in places and "".join(lines[entry.place + 1 : entry.place + 2]).strip()
            is_listed = entry.rest[:1].islower() or lines[entry.place - 1].endswith(":")
            is_typed = is_out_of_order or (bool(goes_on or is_listed) and not _NOTICE.search(entry.rest))
        if not (is_typed and starts[-1].speaker):
            starts.append(entry)
    return starts


def _header(line: str) -> re.Match[str] | None:
    plain = re.sub("[\u202f\xa0]", " ", line.lstrip(f"{_MARKS} "))
    plain = plain[:40].replace("\u200f", "") + plain[40:]
    return next(filter(None, (pattern.match(plain) for pattern in _HEADERS)), None)


def _clock(header: re.Match[str]) -> str:
    words = [re.sub(r"\W", "", header[side]).lower() for side in ("before", "after")]
    if unknown := [word for word in words if word not in _AM_PM]:
        raise InvalidInputError(f"Its time has {unknown[0]!r}, which is not known. Export it with a 24-hour clock.")
    half = "" if int(header["hour"]) > 12 else _AM_PM[words[0]] or _AM_PM[words[1]]
    return f"{header['hour']}:{header['minute']}:{(header['second'] or ':00')[1:]} {half}"


def _message(rest: str, at: str, line_is_marked: bool) -> dict[str, Any] | LeftOut:
    if not (said := _SPEAKER.match(rest)):
        return LeftOut("WhatsApp's own notice")
    name, text = said["name"].strip(f"{_MARKS}~ "), _EDITED.sub("", rest[said.end() :])
    first, _, more = text.partition("\n")
    words = first.strip(f"{_MARKS} ")
    is_an_attachment = line_is_marked and len(words.split()) <= 3 and words[-1:].isalpha()  # in any language
    is_a_notice = "\u200e" in words or words.lstrip("~ ").startswith(f"{name} ") or _NOTICE.search(words)
    if _NOT_SAID.fullmatch(words) or (first.startswith("\u200e") and (is_an_attachment or is_a_notice)):
        text = more  # its caption
    if not text:
        return LeftOut("an attachment, a deleted message or WhatsApp's own notice")
    return {"role": "user", "name": name, "content": text.lstrip("\u200e").strip(), "at": at}
