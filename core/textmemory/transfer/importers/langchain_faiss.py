"""A folder that LangChain's `FAISS.save_local` wrote: `index.faiss` with the vectors, and `index.pkl` with the rest."""

import struct
from pathlib import Path
from typing import Any

import numpy as np

from textmemory.errors import InvalidInputError
from textmemory.records import Draft
from textmemory.support import checks, limits
from textmemory.support.vectors import Vectors
from textmemory.transfer.importers import pickled
from textmemory.transfer.importers.input_file import InputFile, blaming, check_count
from textmemory.transfer.importers.plan import Plan

INDEX_BYTES = 4 << 30

_HEADER = struct.Struct("<4siq21xQ")  # the kind, dimensions, rows and, in a flat index, how many numbers follow
_FLAT = (b"IxF2", b"IxFI")
_HNSW_FLAT = b"IHNf"
_REBUILD = "Load it in LangChain, and save a new store made with FAISS.from_documents."


def read(source: InputFile, plan: Plan) -> None:
    index = _index_file(source.path) if source.is_folder else source.path.with_suffix(".faiss")
    data = InputFile(index.with_suffix(".pkl")).read_bytes()
    with blaming(repr(index.with_suffix(".pkl").name)):
        documents, ids = _docstore(pickled.read(data))
    vectors = _vectors(InputFile(index).read_bytes(INDEX_BYTES))
    if not len(vectors) == len(ids) == len(documents):
        raise InvalidInputError(
            f"It has {len(vectors):,} vectors, {len(ids):,} ids and {len(documents):,} documents, so a text may have "
            f"another's vector. Adding an id twice leaves a store like this. {_REBUILD}"
        )
    if ids.keys() != set(range(len(ids))) or documents.keys() != set(ids.values()):
        raise InvalidInputError(f"Its rows and its documents do not match one to one. {_REBUILD}")
    for row, vector in enumerate(vectors):
        with blaming(f"Row {row}, the document {checks.brief(ids[row])}"):
            id = checks.name(str(ids[row]), "id")
            plan.drafts[None][id] = _draft(id, documents[ids[row]], vector)
    if len(plan.drafts[None]) < len(ids):
        raise InvalidInputError(f"It has the same id both as a number and as a string. {_REBUILD}")


def _index_file(folder: Path) -> Path:
    found = sorted(each for each in folder.glob("*.faiss") if not each.name.startswith("._"))
    if not found:
        raise InvalidInputError("It is a folder with no .faiss file. Name a file, or a folder that save_local wrote.")
    if len(found) > 1:
        raise InvalidInputError(f"It has several indexes, {checks.brief([each.name for each in found])}. Name one.")
    return found[0]


def _docstore(value: object) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """The documents by id, and the ids by row."""
    match value:
        case (pickled.Instance(state={"_dict": dict(documents)}), dict(ids)):
            check_count(len(documents), "documents")
            if all(type(id) in (str, int) for id in ids.values()):
                return documents, ids
    raise InvalidInputError("It does not hold a docstore and its ids, as save_local writes them.")


def _vectors(data: bytes) -> Vectors:
    """Read here, as FAISS's own loader trusts the sizes that a file states."""
    damaged = InvalidInputError("The .faiss file is damaged or cut short. Save the store again.")
    if len(data) < _HEADER.size:
        raise damaged
    kind, dimensions, rows, _ = _HEADER.unpack_from(data)
    if kind not in (*_FLAT, _HNSW_FLAT):
        raise InvalidInputError(f"The .faiss file is not a flat or an HNSW flat index, but {kind!r}. {_REBUILD}")
    start = len(data) - 4 * dimensions * rows - _HEADER.size  # an HNSW index ends with a flat one
    if rows < 0 or not 0 < dimensions <= limits.DIMENSIONS or start < 0 or (kind in _FLAT and start):
        raise damaged
    kind, *shape = _HEADER.unpack_from(data, start)
    if kind not in _FLAT or shape != [dimensions, rows, dimensions * rows]:
        raise damaged
    return np.frombuffer(data, "<f4", offset=start + _HEADER.size).reshape(rows, dimensions)


def _draft(id: str, document: object, vector: Vectors) -> Draft:
    if not np.isfinite(vector).all():
        raise InvalidInputError(f"Its vector has a NaN or an infinity. {_REBUILD}")
    match document:
        case pickled.Instance(state={"__dict__": {"page_content": text} as fields}):
            return Draft(
                id=id,
                text=checks.string(text, "page_content"),
                metadata=checks.metadata(fields.get("metadata"), "metadata"),
                origin="document",
                vector=vector,
            )
    raise InvalidInputError("It is not a Document.")
