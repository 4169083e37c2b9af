"""Any sentence-transformers model as an embedder."""

import os
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from textmemory.embedding.tokens import Encoding
from textmemory.errors import InvalidInputError, ModelError, UnloadableModelError, needs_extra

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer


class SentenceTransformerEmbedder:
    """Embeds with sentence-transformers, using the model's query and document prompts where it has them.

    `model` is a hub name or a folder, loaded onto `device` on first use, or a `SentenceTransformer` that is loaded.
    """

    def __init__(self, model: "str | os.PathLike[str] | SentenceTransformer", *, device: str | None = None) -> None:
        self._model: Any = None
        if isinstance(model, str | os.PathLike):
            self._source = os.fspath(model)
        else:
            self._model, self._source = model, str(model.tokenizer.name_or_path) or type(model).__name__
        if not self._source.strip():
            raise InvalidInputError('The model name is blank. Give one such as "all-MiniLM-L6-v2".')
        self._device = device
        self._lock = threading.Lock()  # A call changes the settings of the model's tokenizer.
        self.name = _canonical_name(self._source)

    def embed(self, texts: list[str]) -> ArrayLike:
        """A unit vector for each text."""
        vectors: ArrayLike = self._encode("encode_document", texts, normalize_embeddings=True)
        return vectors

    def encode(self, texts: list[str]) -> list[Encoding]:
        """Each text's vector, with those of its tokens."""
        encodings = []
        for outputs in self._encode("encode_document", texts, output_value=None):
            real = outputs["attention_mask"].bool()
            tokens = self._model.tokenizer.convert_ids_to_tokens(outputs["input_ids"][real].tolist())
            vector, states = outputs["sentence_embedding"], outputs["token_embeddings"][real]
            encodings.append(Encoding(vector.float().cpu().numpy(), tokens, states.float().cpu().numpy()))
        return encodings

    def embed_query(self, text: str) -> ArrayLike:
        """The unit vector of a question."""
        vector: ArrayLike = self._encode("encode_query", text, normalize_embeddings=True)
        return vector

    def _encode(self, method: str, texts: str | list[str], **options: Any) -> Any:
        with self._lock:
            if self._model is None:
                self._model = self._load()
            encode = getattr(self._model, method)
            try:
                return encode(texts, show_progress_bar=False, **options)
            except Exception as error:
                raise ModelError(f"The model {self.name} could not embed the texts: {error}") from error

    def _load(self) -> Any:
        with needs_extra("sentence-transformers"):
            from sentence_transformers import SentenceTransformer

        if sys.platform == "darwin":
            # There FAISS and torch each bring their own OpenMP, and the process can crash once both start threads.
            sys.modules["torch"].set_num_threads(1)
        try:
            return SentenceTransformer(self._source, device=self._device)
        except Exception as error:
            raise UnloadableModelError(
                f"The model {self._source!r} could not be loaded. Check its name, the device and the connection to "
                f"Hugging Face, or give a local folder. The cause: {error}"
            ) from error


def _canonical_name(source: str) -> str:
    """The model's full hub name. A folder goes by its own name, so that it can be moved."""
    name = Path(source).resolve().name if Path(source).is_dir() else source
    return name if "/" in name else f"sentence-transformers/{name}"
