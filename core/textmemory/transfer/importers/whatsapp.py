"""WhatsApp's "Export chat", from a phone or the desktop, in any region's form."""

import re
from bisect import bisect
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from textmemory.errors import InvalidInputError
from textmemory.read.sessions import LONG_PAUSE
from textmemory.support import limits
from textmemory.transfer.importers.conversations import Log, add_logs
from textmemory.transfer.importers.dates import Dates
from textmemory.transfer.importers.dialects import LeftOut
from textmemory.transfer.importers.input_file import InputFile, blaming, check_count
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
_HALVES = {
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
    headers = list(map(_header, [line for line in source.head().splitlines() if line.strip()][:20]))
    return any(headers[:3]) and any(_SPEAKER.match(header["rest"]) for header in headers if header)


def read(source: InputFile, plan: Plan) -> None:
    check_count(source.text.count("\n"), "lines")
    if long := re.search(rf"(?m)^.{{{limits.TEXT_CHARS + 200}}}", source.text):
        line = source.text.count("\n", 0, long.start()) + 1
        raise InvalidInputError(f"Line {line} is over the limit of {limits.TEXT_CHARS:,} characters. Shorten it.")
    lines = source.text.split("\n")
    starts = _starts(lines, source.date_order)
    above = [number for number, line in enumerate(lines[: starts[0][0]], 1) if line.strip()]
    logs, last = [Log("", {}, [(f"Line {each}", LeftOut("it is above the first message")) for each in above])], None
    for (index, header, at), end in zip(starts, [*(start[0] for start in starts[1:]), None], strict=True):
        if last and at - last >= LONG_PAUSE:
            logs.append(Log(f"Line {index + 1}", {}, []))
        rest = "\n".join([header["rest"], *lines[index + 1 : end]]).rstrip()
        logs[-1].messages.append((f"Line {index + 1}", _message(rest, str(last := at), lines[index][0] == "\u200e")))
    add_logs(plan, logs, Dates((), None))


def _starts(lines: list[str], date_order: str | None) -> list[tuple[int, re.Match[str], datetime]]:
    """The lines that start a message or a notice, and not those within a message that only start with a time."""
    headers = {index: header for index, line in enumerate(lines) if (header := _header(line))}
    if not headers:
        raise InvalidInputError("No line starts with a date and a time, as WhatsApp's do. Name another format.")
    first = min(headers)
    headers = {index: header for index, header in headers.items() if header.re is headers[first].re}
    speakers = {index: said["name"] for index, header in headers.items() if (said := _SPEAKER.match(header["rest"]))}
    dates = Dates((_ascii(headers[index]["day"]) for index in (first, *speakers)), date_order, among=("dmy", "mdy"))
    times: dict[int, Any] = {}
    for index, header in headers.items():
        with blaming(f"Line {index + 1}") if index in speakers else suppress(InvalidInputError):
            times[index] = dates.as_written(f"{_ascii(header['day'])} {_clock(header)}", "The date")
    starts: list[tuple[int, re.Match[str], datetime]] = []
    spoken, how_often = list(speakers), Counter(speakers.values())
    for index, at in times.items():
        if starts and starts[-1][0] in speakers and not _NOTICE.search(rest := headers[index]["rest"]):
            place, before = bisect(spoken, index), starts[-1][2]
            after = times[spoken[place]] if place < len(spoken) else max(at, before)
            is_out_of_order = before <= after and not before - at <= _LEEWAY >= at - after
            if index in speakers:
                is_within = is_out_of_order and how_often[speakers[index]] == 1 and place < len(spoken)
            else:  # a notice is one line, and starts with a name or a capital
                goes_on = index + 1 not in headers and any(line.strip() for line in lines[index + 1 : index + 2])
                is_within = is_out_of_order or goes_on or rest[:1].islower() or lines[index - 1].endswith(":")
                is_within &= not rest.startswith(tuple(how_often)) or is_out_of_order
            if is_within:
                continue
        starts.append((index, headers[index], at))
    return starts


def _header(line: str) -> re.Match[str] | None:
    plain = re.sub("[\u202f\xa0]", " ", line.lstrip(f"{_MARKS} "))
    plain = plain[:40].replace("\u200f", "") + plain[40:]
    return next(filter(None, (pattern.match(plain) for pattern in _HEADERS)), None)


def _clock(header: re.Match[str]) -> str:
    words = [re.sub(r"\W", "", header[side]).lower() for side in ("before", "after")]
    if unknown := [word for word in words if word not in _HALVES]:
        raise InvalidInputError(f"Its time has {unknown[0]!r}, which is not known. Export it with a 24-hour clock.")
    half = "" if int(header["hour"]) > 12 else _HALVES[words[0]] or _HALVES[words[1]]
    return _ascii(f"{header['hour']}:{header['minute']}:{(header['second'] or ':00')[1:]} {half}".strip())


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


def _ascii(text: str) -> str:
    return "".join(str(int(char)) if char.isdecimal() else char for char in text)
