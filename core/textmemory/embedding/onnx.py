"""The default embedder: a sentence-transformers model run locally on onnxruntime.

Texts run side by side on threads that last for one call. They are tokenized one at a time, which starts no pool in
tokenizers 0.2x; the pool in 1.x knows about forks.
"""

import json
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from textmemory.embedding import hub
from textmemory.embedding.tokens import Encoding
from textmemory.errors import InvalidInputError, ModelError, UnloadableModelError
from textmemory.support import checks
from textmemory.support.runtime import load_session

T = TypeVar("T")

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_SETTINGS = ("config.json", "tokenizer.json")
_GRAPHS = {True: "model_quantized.onnx", False: "model.onnx"}

_MAX_TOKENS = 256
_MAX_THREADS = 8


class OnnxEmbedder:
    """Embeds on the CPU, as sentence-transformers does. Safe across threads and forks.

    Without `folder` the model is all-MiniLM-L6-v2, downloaded on first use. A folder holds `tokenizer.json`, and
    `model.onnx` or `model_quantized.onnx`, which may be in `onnx/`. `quantized` prefers 8-bit weights, which are
    faster and nearly as exact. `threads` caps the cores that one call uses.
    """

    def __init__(
        self, folder: str | os.PathLike[str] | None = None, *, quantized: bool = True, threads: int | None = None
    ) -> None:
        self._quantized = quantized
        self._threads = _usable_cores() if threads is None else checks.whole(threads, "threads", 1)
        self._folder = None if folder is None else Path(folder).expanduser().resolve()
        if self._folder and not holds_onnx_model(self._folder):
            raise InvalidInputError(
                f"{self._folder} is not an ONNX model folder. It needs tokenizer.json, "
                "and model.onnx or onnx/model.onnx."
            )

    @cached_property
    def name(self) -> str:
        """The name in the folder's `config.json`, or else the folder's own."""
        if self._folder is None:
            return DEFAULT_MODEL
        name = str(_settings(self._folder / "config.json").get("_name_or_path") or self._folder.name)
        return DEFAULT_MODEL if Path(DEFAULT_MODEL).name in (Path(name).name, self._folder.name) else name

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        """A unit vector for each text, made from as much of its start as the model reads."""
        if not texts:
            return np.empty((0, 0), np.float32)
        return np.array(self._map(lambda model, text: model.encode(text).vector, texts))

    def encode(self, texts: list[str]) -> list[Encoding]:
        """The same vectors, each with those of its text's tokens."""
        return self._map(_Model.encode, texts)

    def _map(self, run: "Callable[[_Model, str], T]", texts: list[str]) -> list[T]:
        # Batches are no faster on a CPU, and with 8-bit weights they would make a text's vector depend on its batch.
        model = _models.get(self._folder, self._quantized)
        try:
            if self._threads == 1 or len(texts) == 1:
                return [run(model, text) for text in texts]
            with ThreadPoolExecutor(self._threads, thread_name_prefix="textmemory-embed") as pool:
                return list(pool.map(partial(run, model), texts))
        except Exception as error:  # Neither library has a base class for its errors.
            raise ModelError(f"The model {self.name} could not embed the texts: {error}") from error


def holds_onnx_model(folder: Path) -> bool:
    """Whether `OnnxEmbedder` can be given this folder."""
    return _graph_file(folder, True).is_file() and (folder / "tokenizer.json").is_file()


class _Model:
    """A loaded tokenizer and graph."""

    def __init__(self, folder: Path, quantized: bool) -> None:
        self._max_tokens = _settings(folder / "sentence_bert_config.json").get("max_seq_length") or _MAX_TOKENS
        self._pools_first_token = _pools_first_token(folder)
        tokenizer = _load_tokenizer(folder / "tokenizer.json", self._max_tokens)
        self._encode, self._token = tokenizer.encode, tokenizer.id_to_token
        self._session = load_session(_graph_file(folder, quantized))
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._output = self._session.get_outputs()[0].name

    def _tokenize(self, text: str) -> NDArray[np.int64]:
        """Tokenize ever longer beginnings of the text until one fills the model's window."""
        end = self._max_tokens * 8
        while end < len(text):
            space = text.rfind(" ", end // 2, end)  # Half a word has other tokens than the whole.
            ids = self._encode(text[: space if space > 0 else end]).ids
            if len(ids) == self._max_tokens:
                return np.array(ids, np.int64)
            end *= 4
        return np.array(self._encode(text).ids, np.int64)

    def encode(self, text: str) -> Encoding:
        ids = self._tokenize(text)[None]
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        (states,) = self._session.run([self._output], {name: inputs[name] for name in self._inputs})
        # The sum stands in for the mean: they are the same at unit length.
        pooled = states[0, 0] if self._pools_first_token else states[0].sum(axis=0)
        tokens = list(map(self._token, ids[0].tolist()))
        return Encoding(np.asarray(pooled / np.linalg.norm(pooled), np.float32), tokens, states[0])


class _Models:
    """The models that this process has loaded, by folder. `None` is the default model."""

    def __init__(self) -> None:
        self._loaded: dict[tuple[Path | None, bool], _Model] = {}
        # By process id, since a fork can copy a lock while it is held.
        self._locks: dict[int, threading.Lock] = {}

    def get(self, folder: Path | None, quantized: bool) -> _Model:
        if (folder, quantized) not in self._loaded:
            with self._locks.setdefault(os.getpid(), threading.Lock()):
                if (folder, quantized) not in self._loaded:
                    self._loaded[folder, quantized] = _load(folder or _default_folder(quantized), quantized)
        return self._loaded[folder, quantized]


_models = _Models()


def _load(folder: Path, quantized: bool) -> _Model:
    try:
        return _Model(folder, quantized)
    except ModelError:
        raise
    except Exception as error:
        raise UnloadableModelError(
            f"The model in {folder} cannot be loaded: {error}. If its files are damaged, download them again."
        ) from error


def _load_tokenizer(file: Path, max_tokens: int) -> Any:
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(str(file))
    if hasattr(tokenizer, "compile"):  # tokenizers 1.x
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(max_length=max_tokens)
        tokenizer = tokenizer.compile()
    else:
        tokenizer.no_padding()
        tokenizer.enable_truncation(max_tokens)
    return tokenizer


def _default_folder(quantized: bool) -> Path:
    """The default model's place in the Hugging Face cache, downloading it if it is not there."""
    files = (*_SETTINGS, f"onnx/{_GRAPHS[quantized]}")
    try:
        return hub.cached(_REPOSITORY, _REVISION, files) or hub.download(_REPOSITORY, _REVISION, files)
    except Exception as error:
        raise UnloadableModelError(
            f"The default embedding model {_REPOSITORY} could not be downloaded from Hugging Face. "
            f"Check the connection and run `textmemory download`; or copy {', '.join(files)} from that repository "
            "into a folder and pass embedder=OnnxEmbedder(folder); or pass embedder=HashEmbedder(), which needs "
            f"no download. The cause: {error}"
        ) from error


def _pools_first_token(folder: Path) -> bool:
    """Whether a text's vector is its first token's and not the mean. A model that does anything else is refused."""
    pooling = _settings(folder / "1_Pooling" / "config.json")
    flags = [key.removeprefix("pooling_mode_") for key, on in pooling.items() if "pooling_mode_" in key and on]
    mode = str(pooling.get("pooling_mode") or "+".join(flags) or "mean")
    if mode not in ("mean", "mean_tokens", "cls", "cls_token") or any(folder.glob("*_Dense")):
        raise UnloadableModelError(
            f"The model in {folder} needs more than mean or CLS pooling. Use SentenceTransformerEmbedder for it."
        )
    return mode.startswith("cls")


def _graph_file(folder: Path, quantized: bool) -> Path:
    files = [folder / part / _GRAPHS[kind] for kind in (quantized, not quantized) for part in (".", "onnx")]
    return next((file for file in files if file.is_file()), files[0])


def _settings(file: Path) -> dict[str, Any]:
    """The contents of an optional JSON file."""
    try:
        return dict(json.loads(file.read_bytes())) if file.is_file() else {}
    except (OSError, TypeError, ValueError) as error:
        raise UnloadableModelError(f"{file} cannot be read: {error}. Download the model again.") from error


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MAX_THREADS)
