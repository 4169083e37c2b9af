"""The model check: every vector that is stored or searched for must come from the store's own model."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from textmemory.embedding.base import Embedder
from textmemory.embedding.multilingual import MultilingualEmbedder
from textmemory.embedding.onnx import DEFAULT_MODEL, OnnxEmbedder
from textmemory.embedding.scale import UNRELATED, CosineScale
from textmemory.embedding.sentence_transformers import SentenceTransformerEmbedder
from textmemory.embedding.tokens import Encoding
from textmemory.errors import InvalidInputError, ModelError, ModelMismatchError, TextMemoryError
from textmemory.language.tagger import Variant
from textmemory.stores.base import Model, Store
from textmemory.support.vectors import Vectors, unit_rows
from textmemory.text.passages import PASSAGE_BYTES

# Part of the stored format. The accents tell apart servers that tokenize the same model differently.
PROBE = "José said on 3 May that the café in Zürich is his favourite place to read."
PROBE_TOLERANCE = 0.03  # of cosine: room for quantised weights, not for another model

_BATCH = 1024
RECENT_MESSAGES = 32
"""For so many, what was worked out for their blocks is kept, as they are usually stored a moment later."""
_VARIANTS: dict[str, Variant] = {DEFAULT_MODEL: "default", MultilingualEmbedder.name: "multilingual"}
_REEMBED = "Open it with the embedder that made them, or call reembed(embedder) to change the model."


class CheckedEmbedder:
    """Makes unit vectors for one store, and knows which model they count as."""

    def __init__(self, store: Store, embedder: Embedder | None) -> None:
        self._store = store
        self.chosen = embedder is not None
        self._embedder = OnnxEmbedder() if embedder is None else embedder
        self._model: Model | None = None
        self._scale: CosineScale | None = None
        self._agreed: tuple[Model, Model] | None = None
        self._asked: deque[tuple[str, Encoding]] = deque(maxlen=RECENT_MESSAGES)

    @property
    def name(self) -> str:
        return self._embedder.name

    @property
    def is_default(self) -> bool:
        return self.name == DEFAULT_MODEL

    @property
    def variant(self) -> Variant:
        """The tagger's weights for this embedder. A subclass may change the vectors, so it counts as another."""
        gives_tokens = type(self._embedder) in (OnnxEmbedder, MultilingualEmbedder, SentenceTransformerEmbedder)
        return _VARIANTS.get(self.name, "words") if gives_tokens else "words"

    def model(self) -> Model:
        """The embedder's identity, which takes one call to it."""
        if self._model is None:
            probe = self._call(lambda: self._embedder.embed([PROBE]), 1)[0]
            self._model = Model(self._embedder.name, len(probe), tuple(round(x, 4) for x in probe.tolist()))
        return self._model

    def scale(self) -> CosineScale:
        """What the embedder makes of unrelated texts, which takes one call to it."""
        if self._scale is None:
            self._scale = CosineScale.of(self.embed(UNRELATED))
        return self._scale

    def known_scale(self) -> CosineScale:
        """For use under a lock, where no model is called. Until it has been measured, it is the default model's."""
        return self._scale or CosineScale()

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Embed texts, with no model check."""
        vectors = np.empty((len(texts), self.model().dimensions), np.float32)
        for start in range(0, len(texts), _BATCH):
            batch = list(texts[start : start + _BATCH])
            vectors[start : start + _BATCH] = self._call(partial(self._embedder.embed, batch), len(batch))
        return vectors

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        """Embed texts and keep their token vectors, if the tagger can read those."""
        if self.variant == "words":
            return list(map(Encoding, self.embed(texts)))
        encodings = cast(OnnxEmbedder, self._embedder).encode(list(texts))
        vectors = self._call(lambda: [each.vector for each in encodings], len(texts))
        return [each._replace(vector=vector) for each, vector in zip(encodings, vectors, strict=True)]

    def embed_message(self, text: str) -> Vectors:
        """As a query. The pass is kept for when the message is stored."""
        if self.variant == "words" and hasattr(self._embedder, "embed_query"):
            return self._embed_query(text)
        encoding = self.lately_asked().get(text) or self.encode([text])[0]
        self.keep(text, encoding)
        return encoding.vector

    def keep(self, text: str, encoding: Encoding) -> None:
        if len(text) <= PASSAGE_BYTES and text not in self.lately_asked():
            self._asked.append((text, encoding))

    def lately_asked(self) -> dict[str, Encoding]:
        return dict(self._asked.copy())

    def query_vector(self, query: Any) -> Vectors:
        """The checked vector for a text, or for a vector of the caller's."""
        if isinstance(query, str):
            self.check_embedder()
            return self._embed_query(query)
        vector = supplied([query], "The query vector").ravel()
        if not vector.any():
            raise InvalidInputError("The query vector is all zeros, so nothing is similar to it.")
        self.check_supplied(len(vector))
        return vector

    def check_embedder(self) -> Model:
        """Make sure that the store takes the embedder's vectors, and return their model."""
        stored = self._store.model()
        if stored and not self.chosen and stored.name != DEFAULT_MODEL:  # known without loading the default model
            raise _mismatch(stored, f"no embedder was given, which means {DEFAULT_MODEL}")
        return self._agree(stored, self.model())

    def check_supplied(self, dimensions: int) -> Model:
        """Make sure that the store takes the caller's vectors, and return the model that they count as."""
        stored = self._store.model()
        external = Model(None, stored.dimensions if stored else dimensions)
        model = self._agree(stored, self.model() if self.chosen else external)
        if dimensions != model.dimensions:
            raise InvalidInputError(
                f"The vector has {dimensions} dimensions, but this store's have {model.dimensions}."
            )
        return model

    def claim(self, model: Model) -> None:
        """Inside a write: make the model the store's own, or fail if another process has changed that."""
        stored = self._store.model()
        self._agree(stored, model)
        if stored is None or (stored.name is None and model.name is not None):
            self._agree(self._store.claim_model(model), model)

    def _embed_query(self, text: str) -> Vectors:
        self.model()
        embed_query = getattr(self._embedder, "embed_query", None)
        return self._call(lambda: [embed_query(text)] if embed_query else self._embedder.embed([text]), 1).ravel()

    def _agree(self, stored: Model | None, model: Model) -> Model:
        if stored is None or self._agreed == (stored, model):
            return model
        if model.name is None and stored.name == DEFAULT_MODEL:
            raise ModelMismatchError(
                f"This store's vectors come from {DEFAULT_MODEL}, and yours may not. If they do, say so with "
                "embedder=OnnxEmbedder(). If not, use another store, or call reembed(embedder) with your model."
            )
        if model.name is not None and stored.name is None and not self.chosen:
            raise _mismatch(stored, "no embedder was given")
        if stored.dimensions != model.dimensions or (stored.name and model.name and stored.name != model.name):
            raise _mismatch(stored, f"these come from {model}")
        if stored.probe and model.probe and np.sum(np.subtract(stored.probe, model.probe) ** 2) > 2 * PROBE_TOLERANCE:
            raise _mismatch(stored, "this embedder has the same name and gives other vectors")
        self._agreed = (stored, model)
        return model

    def _call(self, embed: Callable[[], Any], count: int) -> Vectors:
        blame = f"The embedder {self._embedder.name}"
        try:
            reply = embed()
        except TextMemoryError:
            raise
        except Exception as error:
            raise ModelError(f"{blame} failed, and nothing was changed: {error!r}") from error
        try:
            vectors = unit_rows(reply)
        except (ValueError, TypeError) as fault:
            raise ModelError(f"{blame} gave a reply that cannot be used: a vector {fault}.") from None
        if len(vectors) != count:
            raise ModelError(f"{blame} gave {len(vectors)} vectors for {count} texts.")
        if self._model and vectors.shape[1] != self._model.dimensions:
            raise ModelError(f"{blame} gave {self._model.dimensions} dimensions, and now {vectors.shape[1]}.")
        return vectors


def supplied(vectors: Sequence[Any], what: str) -> Vectors:
    try:
        return unit_rows(vectors)
    except (ValueError, TypeError) as fault:
        raise InvalidInputError(f"{what} {fault}.") from None


def _mismatch(stored: Model, but: str) -> ModelMismatchError:
    return ModelMismatchError(f"This store's vectors come from {stored}, but {but}. {_REEMBED}")
