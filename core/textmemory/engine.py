"""What a memory and all its handles share: the store, the model and the background work."""

from collections import deque
from contextlib import suppress
from datetime import datetime

from textmemory.embedding.base import Embedder
from textmemory.embedding.checked import RECENT_MESSAGES, CheckedEmbedder
from textmemory.errors import StoreError
from textmemory.language.claims import Extractor
from textmemory.options import Options
from textmemory.scope import Scope, Tagged
from textmemory.stores.base import Store
from textmemory.stores.collection import Records
from textmemory.stores.marks import FAILED_TRIES
from textmemory.support.pacing import note_call
from textmemory.write.background import Background
from textmemory.write.evict import save_recall_times
from textmemory.write.language_watch import LanguageWatch
from textmemory.write.upgrade import upgrade_store


class Engine:
    def __init__(self, store: Store, embedder: Embedder | None, options: Options) -> None:
        self.store, self.options = store, options
        self.embedder = CheckedEmbedder(store, embedder)
        self.background = Background(self.scope)
        self.language_watch = LanguageWatch()
        self._recalled: dict[str, dict[str, datetime]] = {}
        self._lately_tagged: deque[Tagged] = deque(maxlen=RECENT_MESSAGES)
        self._resumed: set[str] = set()
        self._closed = False
        try:
            upgrade_store(self.scope("default"))
        except BaseException:
            store.close()
            raise
        for collection in store.collections(marked=FAILED_TRIES.kind) if options.extractor else ():
            self.resume(collection, options.extractor)

    def scope(self, collection: str) -> Scope:
        if self._closed:
            raise StoreError("This memory is closed. Open a new TextMemory to use it again.")
        note_call()
        return Scope(Records(self.store, collection), self.embedder, self.options, self._recalled, self._lately_tagged)

    def resume(self, collection: str, extractor: Extractor | None) -> None:
        """Pick up what an earlier process left pending in a collection, the first time that it has an extractor."""
        if extractor is not None and collection not in self._resumed:
            self._resumed.add(collection)
            if self.store.marks(collection, FAILED_TRIES.kind):
                self.background.resume(collection, extractor)

    def flush(self, timeout: float) -> None:
        if not self.background.wait(timeout):
            raise TimeoutError(f"Extraction is still under way after {timeout} seconds.")
        self._save_recall_times()
        self.store.flush()

    def close(self, timeout: float) -> None:
        if self._closed:
            return
        try:
            self.background.stop(timeout)
            with suppress(StoreError):  # they only guide eviction, and a read-only store cannot take them
                self._save_recall_times()
        finally:
            self._closed = True
            self.store.close()

    def _save_recall_times(self) -> None:
        for collection in list(self._recalled):
            with (scope := self.scope(collection)).transaction() as transaction:
                save_recall_times(scope, transaction)
