"""What each page reads. Lists are read a page at a time, so that a long history costs no more than a short one."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import dropwhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response

from textmemory import Record, Session
from textmemory.adapters import estimate_tokens
from textmemory.errors import InvalidInputError
from textmemory.web.visit import HEADERS, Visit

_PAGE = 100
_TURNS = 300  # whose sessions are one page
_NEAR = 5
_FIRST = ("name", "health", "instruction", "home", "place", "work", "people")
_WITHOUT_CATEGORY = {"fact": "other", "note": "notes", "summary": "summaries"}


def collections(visit: Visit) -> Response:
    names = visit.memory.collections(containing=visit.text("q"), after=visit.fields.get("after", ""), limit=_PAGE + 1)
    return visit.render("collections", names=names[:_PAGE], more=len(names) > _PAGE)


def profile(visit: Visit) -> Response:
    records, before = _newest(visit, ["fact", "note", "summary"], _PAGE)
    standing = visit.memory.profile(standing=True)
    shown = {record.id for record in standing}
    others = _by_category(record for record in records if record.id not in shown)
    return visit.render("profile", standing=_by_category(standing), others=others, before=before)


def documents(visit: Visit) -> Response:
    records, before = _newest(visit, ["document", "item"], _PAGE)
    return visit.render("documents", records=records, before=before)


def agenda(visit: Visit) -> Response:
    return visit.render("agenda", **_sliced(visit, visit.memory.upcoming()))


def hidden(visit: Visit) -> Response:
    return visit.render("hidden", **_sliced(visit, visit.memory.hidden()[::-1]))


def sessions(visit: Visit) -> Response:
    """The session in which the page's turns end is left whole for the next page, unless it fills this one."""
    turns, before = _newest(visit, ["turn"], _TURNS)
    found, is_cut = _sessions_of(visit, turns), before is not None
    if is_cut:
        cut = next((each for each in found if _is_in(turns[-1], each)), None)
        if kept := list(dropwhile(lambda turn: cut and _is_in(turn, cut), reversed(turns)))[::-1]:
            turns, before, is_cut, found = kept, kept[-1].sequence, False, _sessions_of(visit, kept)
    rows = [(each, [turn for turn in reversed(turns) if _is_in(turn, each)]) for each in reversed(found)]
    return visit.render("sessions", rows=rows, before=before, is_cut=is_cut)


def session(visit: Visit) -> Response:
    """The conversation from one of its turns on."""
    first = visit.record()

    def turns(bound: str, limit: int) -> list[Record]:
        where = {"@origin": "turn", "@session": first.session, "@sequence": {bound: first.sequence}}
        return visit.memory.list(filter=where, limit=limit, newest_first=bound == "$lt")

    later = turns("$gte", _PAGE + 1)
    return visit.render("session", first=first, turns=later[:_PAGE], later=later[_PAGE:], earlier=turns("$lt", _PAGE))


def search(visit: Visit) -> Response:
    query = visit.text("q")
    worded = [hit.record for hit in visit.memory.search_hybrid(query, _PAGE, alpha=0)] if query else []
    nearest = visit.memory.search(query, _NEAR + len(worded)) if query else []
    ids = {record.id for record in worded}
    near = [hit.record for hit in nearest if hit.record.id not in ids]
    return visit.render("search", worded=worded, near=near[:_NEAR], most=_PAGE)


def try_message(visit: Visit) -> Response:
    message, budget = visit.text("message"), visit.number("budget")
    briefing = visit.memory.brief(message, max_tokens=budget, dry_run=True) if message else None
    return visit.render("try", briefing=briefing, tokens=estimate_tokens(briefing.text) if briefing else 0)


def record(visit: Visit) -> Response:
    memory, shown = visit.memory, visit.record()
    stands = shown.importance == "high" and bool(memory.profile(standing=True, filter={"@id": shown.id}))
    sources = memory.get_many(shown.sources[-_PAGE:])
    return visit.render("record", record=shown, stands=stands, sources=sources, versions=memory.history(shown.id)[::-1])


def forget(visit: Visit) -> Response:
    named = visit.record()
    linked, mentioning = (visit.memory.would_forget(named.id, mentions=mentions) for mentions in (False, True))
    ids = {each.id for each in linked}
    others = [each for each in mentioning if each.id not in ids]
    return visit.render("forget", record=named, linked=linked, others=others, total=len(mentioning), most=_PAGE)


def download(visit: Visit) -> Response:
    format: Any = visit.text("format") or "markdown"
    if not (name := {"markdown": "memory.md", "jsonl": "memory.jsonl"}.get(format)):
        raise InvalidInputError("The format must be markdown or jsonl.")
    with ExitStack() as stack:
        file = Path(stack.enter_context(TemporaryDirectory()), name)
        visit.memory.export(file, format=format)
        return FileResponse(file, headers=HEADERS, filename=name, background=BackgroundTask(stack.pop_all().close))


def _newest(visit: Visit, origins: Iterable[str], size: int) -> tuple[list[Record], int | None]:
    """A page of records, and what the next one comes before. A store finds one origin faster than several."""
    where = {} if (before := visit.number("before")) is None else {"@sequence": {"$lt": before}}
    found = [
        record
        for origin in origins
        for record in visit.memory.list(filter={"@origin": origin, **where}, limit=size + 1, newest_first=True)
    ]
    found.sort(key=lambda record: -record.sequence)
    return found[:size], found[size - 1].sequence if len(found) > size else None


def _by_category(records: Iterable[Record]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record.category or _WITHOUT_CATEGORY[record.origin]].append(record)
    last = _WITHOUT_CATEGORY.values()
    return {name: groups[name] for name in (*_FIRST, *sorted(groups.keys() - last), *last) if name in groups}


def _sliced(visit: Visit, records: list[Record]) -> dict[str, Any]:
    end = (visit.number("skip") or 0) + _PAGE
    return {"records": records[end - _PAGE : end], "skip": end if len(records) > end else None}


def _sessions_of(visit: Visit, turns: list[Record]) -> list[Session]:
    if not turns:
        return []
    return visit.memory.sessions(filter={"@sequence": {"$gte": turns[-1].sequence, "$lte": turns[0].sequence}})


def _is_in(turn: Record, session: Session) -> bool:
    return turn.session == session.name and session.started <= turn.at <= session.ended


PAGES: dict[str, Callable[[Visit], Response]] = {
    "": profile,
    "try": try_message,
    "data": lambda visit: visit.render("data"),
    **{
        page.__name__: page for page in (agenda, documents, download, forget, hidden, record, search, session, sessions)
    },
}
