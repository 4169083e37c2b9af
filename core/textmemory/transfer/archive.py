"""`export` and `load`: a store as JSON Lines. docs/stores.md describes the format."""

import base64
import io
import json
import os
import stat
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
from pydantic import TypeAdapter, ValidationError

from textmemory.embedding.records import Progress
from textmemory.errors import InvalidInputError, StoreError
from textmemory.records import Record, codec
from textmemory.records.bookkeeping import Bookkeeping, bookkeeping
from textmemory.records.origins import Can, can
from textmemory.records.tags import Tag, stored_tags
from textmemory.scope import Scope
from textmemory.stores.base import FORMAT, Entry, Model, Store
from textmemory.stores.marks import EXPORTED, MarkKind
from textmemory.support import checks, limits, vectors
from textmemory.support.pacing import paced
from textmemory.transfer.contents import PAGE, Page, read_pages, with_progress, write_pages
from textmemory.write.upgrade import upgrade

_LONGEST_LINE = 128 << 20
_PAGE_CHARS = 16 << 20
_BOOKKEEPING = cache(lambda: TypeAdapter(tuple[Bookkeeping, list[Tag] | None]))


def export(scope: Scope, path: Path, *, whole: bool, progress: Progress | None) -> int:
    store, count = scope.store, 0
    with replacing(store, path) as file, store.snapshot():
        model = store.model()
        file.write(_line(format="textmemory", version=FORMAT, model=model and model._asdict()))
        for collection, entries, marks in read_pages(scope, whole=whole, progress=progress):
            for record, rows in paced(entries):
                data = base64.b64encode(vectors.to_bytes(rows)).decode()
                file.write(_line(collection=collection, record=json.loads(codec.encode(record)), vectors=data))
            file.writelines(_line(collection=collection, mark=k, key=key, value=v) for (k, key), v in marks.items())
            count += len(entries)
        file.write(_line(end=True, records=count))
    return count


def load(scope: Scope, path: Path, *, rename: bool, progress: Progress | None) -> Counter[tuple[str, str]]:
    """Check the whole file, then store it. Returns the number of records by collection and origin.

    With `rename`, its one collection goes into the scope's.
    """
    archive, counts, collections = _Reader(path), Counter[tuple[str, str]](), set()
    to_upgrade: dict[str, set[str]] = defaultdict(set)
    for name, entries, _ in archive.pages():
        collections.add(name)
        collection = scope.collection if rename else name
        counts.update((collection, entry.record.origin) for entry in entries)
        if archive.version < FORMAT:
            to_upgrade[collection].update(entry.record.id for entry in entries)
    if rename and len(collections) > 1:
        raise InvalidInputError(f"{path} has {len(collections)} collections. Load it on the TextMemory itself.")
    with scope.store.atomic():
        write_pages(scope, archive.model, with_progress(archive.pages(), counts.total(), progress), rename=rename)
        for collection, ids in to_upgrade.items():
            upgrade(scope.of(collection), ids)
    return counts


def _line(**fields: Any) -> str:
    text = json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
    for separator in "\x85\u2028\u2029":  # which some readers take for the end of a line
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text + "\n"


@contextmanager
def replacing(store: Store, path: Path) -> Iterator[IO[str]]:
    """Write beside the file, so that an earlier backup there is replaced only by a whole new one."""
    if store.keeps(path):
        raise InvalidInputError(f"{path} is the store's own file. Export to another, such as backup.jsonl.")
    try:
        if path.exists() and not path.is_file():
            raise OSError(0, "It is not a file")
        target = Path(os.path.realpath(path))
        with tempfile.TemporaryDirectory(prefix=".textmemory-", dir=target.parent) as folder:
            with (draft := Path(folder, "export")).open("w", encoding="utf-8", newline="\n") as file:
                draft.chmod(stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise StoreError(f"{path} cannot be written: {error.strerror}.") from error


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._number = self.version = 0
        self.model: Model | None = None

    def pages(self) -> Iterator[Page]:
        try:
            yield from (page for page in self._pages() if page.collection)
        except OSError as error:
            raise InvalidInputError(f"{self._path} cannot be read: {error.strerror}.") from error
        except (ValueError, TypeError, LookupError, RecursionError, OverflowError) as error:
            raise InvalidInputError(
                f"{self._path}, line {self._number}: {_describe(error)} Nothing was loaded."
            ) from None

    def _pages(self) -> Iterator[Page]:
        lines, count, size = self._lines(), 0, 0
        header = next(lines, ({}, 0))[0]
        self.model, self.version = _header(header), header["version"]
        page = Page("", [], {})
        for fields, length in lines:
            if "end" in fields:
                if fields["records"] != count or next(lines, None):
                    raise ValueError(f"the last line counts {fields['records']} records, but the file has others")
                yield page
                return
            collection = checks.name(fields["collection"], "The collection")
            if collection != page.collection or len(page.entries) + len(page.marks) >= PAGE or size > _PAGE_CHARS:
                yield page
                page, size = Page(collection, [], {}), 0
            size += length
            if "mark" in fields:
                page.marks.update([_mark(fields)])
            else:
                page.entries.append(Entry(_record(fields["record"]), _vectors(fields["vectors"], self.model)))
                count += 1
        raise ValueError("the file is cut off here, before its last line")

    def _lines(self) -> Iterator[tuple[dict[str, Any], int]]:
        self._number = 0
        with self._path.open("rb") as raw:
            # Bytes that cannot be decoded become lone surrogates, so that the checks can name their line.
            file = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), errors="surrogateescape")
            while line := file.readline(_LONGEST_LINE + 1):
                self._number += 1
                if checks.string(line, "The line, which may not be UTF-8,", _LONGEST_LINE).strip():
                    fields = json.loads(line)
                    yield fields if isinstance(fields, dict) else {}, len(line)


def _header(fields: dict[str, Any]) -> Model | None:
    if fields.get("format") != "textmemory":
        raise ValueError("this is not a textmemory export; import_file reads other programs' files")
    if checks.whole(fields["version"], "The version") > FORMAT:
        raise ValueError(f"this export has version {fields['version']}, which needs a newer textmemory")
    if (model := fields["model"]) is None:
        return None
    dimensions = checks.whole(model["dimensions"], "The model's dimensions", 1)
    probe = tuple(checks.number(value, "The model's probe") for value in model["probe"])
    if dimensions > limits.DIMENSIONS or len(probe) not in (0, dimensions):
        raise ValueError("the model's dimensions are wrong")
    return Model(checks.optional(checks.string, model["name"], "The model's name"), dimensions, probe)


def _record(fields: Any) -> Record:
    record = codec.decode(json.dumps(fields, allow_nan=False))
    checks.name(record.id, "id")
    for name in ("category", "speaker", "role", "session", "replaced_by"):
        checks.optional(checks.name, getattr(record, name), name)
    (checks.string if can(record, Can.BE_A_CHUNK) else checks.text)(record.text, "text")
    checks.metadata(record.metadata, "metadata")
    checks.metadata(record.extra, "extra")
    _BOOKKEEPING().validate_python((bookkeeping(record), stored_tags(record) if record.origin == "turn" else None))
    if not (0 <= record.sequence < 2**53 and 0 <= (record.position or 0) < 2**30):
        raise ValueError("the sequence or the position is out of range")
    return record


def _vectors(data: str, model: Model | None) -> vectors.Vectors:
    raw = base64.b64decode(data, validate=True)
    if raw and (model is None or len(raw) % (4 * model.dimensions)):
        raise ValueError("the vectors do not have the model's size")
    rows = vectors.from_bytes(raw, model.dimensions if model else 0)
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(rows, axis=1)
    if not np.all((lengths == 0) | (np.abs(lengths - 1) < 1e-3)):
        raise ValueError("a vector is not of unit length")
    return rows


def _mark(fields: dict[str, Any]) -> tuple[tuple[MarkKind, str], str]:
    kind = cast(MarkKind, checks.choice(fields["mark"], "mark", tuple(EXPORTED)))
    value = checks.name(fields["value"], "value")
    if kind == "recalled":
        value = checks.moment(value, "value").isoformat()
    elif isinstance(number := EXPORTED[kind].read(value), int) and not 0 <= number < 2**30:
        raise ValueError("the mark's value is out of range")
    return (kind, checks.string(fields["key"], "key", limits.NAME_CHARS)), value


def _describe(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc'])) or 'the record'}: {first['msg']}."
    if isinstance(error, json.JSONDecodeError):
        return f"this is not JSON ({error.msg} at column {error.colno})."
    return f"{error} is missing." if isinstance(error, KeyError) else f"{str(error).rstrip('.')}."
