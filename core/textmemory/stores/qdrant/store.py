"""The `Store` on Qdrant."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from textmemory.errors import InvalidInputError, StoreError, needs_extra
from textmemory.filters.tree import NOTHING, Field, Filter, Not, Test, all_of, among
from textmemory.index.keywords import CorpusStats, KeywordIndex, rarity
from textmemory.records import codec
from textmemory.records.bookkeeping import key_of
from textmemory.stores.base import Match
from textmemory.stores.points.access import explaining, parse_address, shared_client
from textmemory.stores.points.derived import Derived
from textmemory.stores.points.fields import condition
from textmemory.stores.points.store import PointStore, best
from textmemory.stores.points.table import Found, Tables
from textmemory.support import checks
from textmemory.text.terms import terms as terms_of

if TYPE_CHECKING:  # the package exports QdrantStore, so this module has to load without the extra
    from qdrant_client import QdrantClient

    from textmemory.stores.qdrant.table import QdrantTable


_LAYOUT = ("shard_number", "replication_factor", "write_consistency_factor")
_COUNTED = Not(all_of(among("origin", ["fact"]), Test(Field("extra", key_of("quote")), "exists")))
_CACHE_BYTES = 16 << 20
_MOST_TERMS_KEPT = 10_000


@dataclass
class _Counts:
    """What has been counted of one version of a collection."""

    lengths: dict[int, int] | None = None
    speakers: list[str] | None = None
    holders: dict[str, int] = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        return 1000 + 150 * (len(self.lengths or ()) + len(self.speakers or ()) + len(self.holders))


class QdrantStore(PointStore["QdrantTable"]):
    """A store on a Qdrant client of your own, which stays yours to close.

    Args:
        client: A `QdrantClient`.
        name: What the names of the store's Qdrant collections start with.
        shard_number, replication_factor, write_consistency_factor: Passed to Qdrant when a collection is made.
        create: With False, it is an error if the store does not exist.
    """

    def __init__(
        self,
        client: QdrantClient,
        *,
        name: str = "textmemory",
        shard_number: int | None = None,
        replication_factor: int | None = None,
        write_consistency_factor: int | None = None,
        create: bool = True,
    ) -> None:
        with needs_extra("qdrant"):
            from qdrant_client import QdrantClient

            from textmemory.stores.qdrant import table
        if not isinstance(client, QdrantClient):
            raise InvalidInputError(f"The client must be a QdrantClient, not {type(client).__name__}.")
        given = zip(_LAYOUT, (shard_number, replication_factor, write_consistency_factor), strict=True)
        layout = {key: checks.whole(value, key, 1) for key, value in given if value is not None}
        options = client.init_options
        self.durable = options.get("location") != ":memory:"
        is_local = not self.durable or options.get("path") is not None
        table_type: Callable[..., QdrantTable] = partial(table.QdrantTable, layout=None if is_local else layout)
        tables = Tables(client, table_type, f"qdrant://{_address(options)}", options.get("api_key"), embedded=is_local)
        super().__init__(tables, name, create=create)
        self._counts: Derived[_Counts] = Derived(_CACHE_BYTES)

    def _counted(self, collection: str) -> AbstractContextManager[_Counts]:
        return self._counts.use(collection, self._version(collection), lambda _: _Counts())

    def corpus_stats(self, collection: str, terms: Sequence[str]) -> CorpusStats:
        """Qdrant's own IDF would count every tenant's records, so the tenant's are counted here."""
        table, counted = self._records(), condition(collection, _COUNTED)
        with self._counted(collection) as counts:
            if counts.lengths is None:
                counts.lengths = table.tally("length", counted)
            if len(counts.holders) > _MOST_TERMS_KEPT:
                counts.holders.clear()
            size = sum(counts.lengths.values())
            new = set(terms) - counts.holders.keys()
            counts.holders |= table.holders(new, counted) if size else dict.fromkeys(new, 0)
            total = sum(length * count for length, count in counts.lengths.items())
            return CorpusStats(size, total / max(size, 1), {term: counts.holders[term] for term in terms})

    def speakers(self, collection: str) -> Collection[str]:
        with self._counted(collection) as counts:
            if counts.speakers is None:
                names = self._records().tally("speaker", condition(collection))
                counts.speakers = sorted(bytes.fromhex(name.replace("-", "")).decode() for name in names)
            return counts.speakers

    def matching(
        self, collection: str, terms: Sequence[str], k: int, where: Filter, *, newest_first: bool = False
    ) -> list[Match]:
        if not terms or (wanted := condition(collection, where)) == NOTHING:
            return []
        table, corpus = self._records(), self.corpus_stats(collection, terms)
        weights = {term: rarity(holders, corpus.size) for term, holders in corpus.holders.items()}

        def search(limit: int) -> Found:
            shortlist, complete = table.matching(wanted, weights, 2 * limit)
            bodies, index = [body for body, _ in shortlist], KeywordIndex()
            index.extend([terms_of(codec.decode(body).text) for body in bodies], [True] * len(bodies))
            scores = index.match(terms, None, corpus).scores.tolist()
            return Found([(body, score) for body, score in zip(bodies, scores, strict=True) if score > 0], complete)

        return best(search, k, newest_first=newest_first)


def from_url(url: str, *, create: bool) -> QdrantStore:
    with needs_extra("qdrant"):
        from qdrant_client import QdrantClient

    address = parse_address(url, port=6333, options=_LAYOUT)
    layout, timeout = {key: address.number(key) for key in _LAYOUT}, address.timeout
    with ExitStack() as owned, explaining(address.label, address.key):
        if address.folder is None:
            address.reach("/healthz")
            with warnings.catch_warnings(action="ignore"):  # of a key without TLS, which the location has chosen
                client = QdrantClient(address.root, api_key=address.key, timeout=timeout, check_compatibility=False)
            owned.callback(client.close)
        elif create or (address.folder / "meta.json").is_file():
            client = owned.enter_context(shared_client(address.folder, _local_client))
        else:
            raise StoreError(f"There is no store at {address.label}.")
        store = QdrantStore(client, name=address.name, create=create, **layout)
        store._tables.owned.push(owned.pop_all())
        weakref.finalize(store, store._tables.owned.close)  # a folder's client cannot close once Python is ending
        return store


def _local_client(folder: Path) -> closing[QdrantClient]:
    from qdrant_client import QdrantClient

    warnings.filterwarnings("ignore", "Local mode is not recommended for collections with more than")
    return closing(QdrantClient(path=str(folder), force_disable_check_same_thread=True))


def _address(options: Mapping[str, Any]) -> str:
    if options.get("path") is not None:
        return str(Path(options["path"]).resolve())
    given = str(options.get("url") or options.get("location") or options.get("host") or "localhost")
    return given if given == ":memory:" else urlsplit(given if "://" in given else f"//{given}").netloc.split("@")[-1]
