"""WhatsApp's "Export chat", from a phone or the desktop, in any region's form."""

import re
from typing import Any

from textmemory.errors import InvalidInputError
from textmemory.read.sessions import LONG_PAUSE
from textmemory.transfer.importers.conversations import Log, add_logs
from textmemory.transfer.importers.dates import Dates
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
_SPEAKER = re.compile(r'(?P<name>[^:"“]{1,80}):(?: (?P<text>.*)|$)', re.DOTALL)
# An iPhone starts its notices and attachments with a direction mark, in every language.
_NOT_SAID = re.compile(
    r"\u200e.*|<[^<>\n]*>|null|This message was deleted\.?|You deleted this message\.?|[A-Z]{3}-\d{8}-WA\d+\.\w+ \(.+\)"
)
_EDITED = re.compile(r" ?\u200e<[^<>\n]*>$| <This message was edited>$")


def matches(source: InputFile) -> bool:
    headers = list(map(_header, [line for line in source.head().splitlines() if line.strip()][:20]))
    return any(headers[:3]) and any(_SPEAKER.match(header["rest"]) for header in headers if header)


def read(source: InputFile, plan: Plan) -> None:
    check_count(source.text.count("\n"), "lines")
    logs, entries = [Log("", {}, [])], list[tuple[str, re.Match[str], list[str]]]()
    for number, line in enumerate(source.text.split("\n"), 1):
        if header := _header(line):
            entries.append((f"Line {number}", header, [header["rest"]]))
        elif entries:
            entries[-1][2].append(line)
        elif line.strip():
            logs[0].messages.append((f"Line {number}", "it is above the first message"))
    if not entries:
        raise InvalidInputError("No line starts with a date and a time, as WhatsApp's do. Name another format.")
    days = [_ascii(header["day"]) for _, header, _ in entries]
    dates, last = Dates(days, source.date_order, among=("dmy", "mdy")), None
    for day, (where, header, lines) in zip(days, entries, strict=True):
        with blaming(where):
            at = dates.as_written(f"{day} {_clock(header)}", "The date")
        if at and last and at - last >= LONG_PAUSE:
            logs.append(Log(where, {}, []))
        logs[-1].messages.append((where, _message("\n".join(lines).rstrip(), str(last := at))))
    add_logs(plan, logs, dates)


def _header(line: str) -> re.Match[str] | None:
    plain = re.sub("[\u202f\xa0]", " ", line.lstrip(f"{_MARKS} "))
    plain = plain[:40].replace("\u200f", "") + plain[40:]
    return next(filter(None, (pattern.match(plain) for pattern in _HEADERS)), None)


def _clock(header: re.Match[str]) -> str:
    words = [re.sub(r"\W", "", header[side]).lower() for side in ("before", "after")]
    if unknown := [word for word in words if word not in _HALVES]:
        raise InvalidInputError(f"Its time has {unknown[0]!r}, which is not known. Export it with a 24-hour clock.")
    half = _HALVES[words[0]] or _HALVES[words[1]]
    return _ascii(f"{header['hour']}:{header['minute']}:{(header['second'] or ':00')[1:]} {half}".strip())


def _message(rest: str, at: str) -> dict[str, Any] | str:
    said = _SPEAKER.match(rest)
    if said is None or "\n" in said["name"]:
        return "WhatsApp's own notice"
    first, _, more = (said["text"] or "").partition("\n")
    if _NOT_SAID.fullmatch(first.strip()) and not more:
        return "an attachment, a deleted message or WhatsApp's own notice"
    text = _EDITED.sub("", more if _NOT_SAID.fullmatch(first.strip()) else said["text"] or "")
    return {"role": "user", "name": said["name"].strip(f"{_MARKS}~ "), "content": text.strip(), "at": at}


def _ascii(text: str) -> str:
    return "".join(str(int(char)) if char.isdecimal() else char for char in text)
