"""Which texts stand for a record, and their vectors."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np

from textmemory.embedding.checked import CheckedEmbedder
from textmemory.language.tagger import Reader, Spans
from textmemory.language.traits import personal_statements
from textmemory.records import Record
from textmemory.records.origins import Can, can
from textmemory.support.vectors import NO_VECTORS, Vectors
from textmemory.text.passages import passages

Progress: TypeAlias = Callable[[int, int], object]
"""Called with how many are done, and how many there are."""

# A document is a chunk that its owner has sized for their model, so it is cut only when it is far longer than usual.
_DOCUMENT_BYTES = 4000
HEAD, TAIL = 9000, 3000
"""The characters of a turn that are embedded. Its middle is read, and found, by its words alone."""
_PAGE = 512


def texts_of(record: Record) -> list[str]:
    if can(record, Can.BE_A_CHUNK):
        texts = (record.text,) if record.embedded is None else record.embedded
        return [passage for text in texts if text.strip() for passage in passages(text, _DOCUMENT_BYTES)]
    text = embedded_part(record)
    if record.origin == "turn" and record.role == "user":
        # What people say of themselves is often an aside, which the vector of the whole turn would drown.
        return list(dict.fromkeys([*passages(text), *personal_statements(text)]))
    return [passage for each in record.embedded or [text] for passage in passages(each)]


def embedded_part(record: Record) -> str:
    text = record.text
    return f"{text[:HEAD]}\n{text[-TAIL:]}" if record.origin == "turn" and len(text) > HEAD + TAIL else text


class Passes:
    """Passes each text through the embedder once, for as long as one write takes."""

    def __init__(self, embedder: CheckedEmbedder) -> None:
        self.embedder = embedder
        self._vectors = {text: encoding.vector for text, encoding in embedder.lately_asked().items()}

    def embed(self, texts: Sequence[str]) -> Vectors:
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(new, self.embedder.embed(new), strict=True))
        return np.array([self._vectors[text] for text in texts])

    @contextmanager
    def reader(self, texts: Sequence[str], *, keep: bool = False) -> Iterator[Reader]:
        """For the tagger, with these texts embedded side by side. `keep` is for a message that will soon be stored."""
        encodings = self.embedder.lately_asked()

        def encode(wanted: Sequence[str]) -> None:
            if new := [text for text in dict.fromkeys(wanted) if text not in encodings]:
                encodings.update(zip(new, self.embedder.encode(new), strict=True))

        def pooled(text: str, spans: Spans) -> Vectors:
            encode([text])
            return encodings[text].pooled(text, spans)

        if self.embedder.variant == "words":
            yield Reader()
            return
        encode(texts)
        for text in texts if keep else ():
            self.embedder.keep(text, encodings[text])
        yield Reader(self.embedder.variant, pooled)
        self._vectors |= {text: encoding.vector for text, encoding in encodings.items()}


def embed_records(
    embedder: CheckedEmbedder | Passes, records: Sequence[Record], progress: Progress | None = None
) -> list[Vectors]:
    matrices: list[Vectors] = []
    for start in range(0, len(records), _PAGE):
        texts = [texts_of(record) for record in records[start : start + _PAGE]]
        row_of = {text: row for row, text in enumerate(dict.fromkeys(text for some in texts for text in some))}
        vectors = embedder.embed(list(row_of)) if row_of else NO_VECTORS
        matrices += [vectors[[row_of[text] for text in some]] if some else NO_VECTORS for some in texts]
        if progress:
            progress(len(matrices), len(records))
    return matrices
