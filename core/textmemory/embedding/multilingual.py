"""`embedder="multilingual"`."""

from functools import cached_property
from importlib.util import find_spec

from numpy.typing import ArrayLike

from textmemory.embedding import hub
from textmemory.embedding.onnx import OnnxEmbedder
from textmemory.embedding.sentence_transformers import SentenceTransformerEmbedder
from textmemory.embedding.tokens import Encoding
from textmemory.errors import MissingExtraError

_ONNX_FILES = ("onnx/model.onnx", "config.json", "tokenizer.json", "sentence_bert_config.json", "1_Pooling/config.json")


class MultilingualEmbedder:
    """Runs on onnxruntime if the hub has the model's ONNX file, and else on sentence-transformers.

    The weights are not quantized, so that both give the same vectors.
    """

    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

    def embed(self, texts: list[str]) -> ArrayLike:
        return self._runtime.embed(texts)

    def encode(self, texts: list[str]) -> list[Encoding]:
        return self._runtime.encode(texts)

    @cached_property
    def _runtime(self) -> OnnxEmbedder | SentenceTransformerEmbedder:
        has_extra = find_spec("sentence_transformers") is not None
        if folder := hub.cached(self.name, "main", _ONNX_FILES):
            return OnnxEmbedder(folder, quantized=False)
        if has_extra and (folder := hub.cached(self.name, "main", ["model.safetensors", *_ONNX_FILES[1:]])):
            return SentenceTransformerEmbedder(folder)
        try:
            return OnnxEmbedder(hub.download(self.name, "main", _ONNX_FILES), quantized=False)
        except Exception as error:
            if has_extra:
                return SentenceTransformerEmbedder(self.name)
            raise MissingExtraError(
                f"The ONNX file of {self.name} could not be downloaded. Check the connection, or run the model another "
                f'way with: pip install "textmemory[sentence-transformers]". The cause: {error}'
            ) from error
