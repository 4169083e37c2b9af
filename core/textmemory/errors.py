"""Every error that textmemory raises."""

from collections.abc import Iterator
from contextlib import contextmanager


class TextMemoryError(Exception):
    """The base of all textmemory errors."""


class InvalidInputError(TextMemoryError, ValueError):
    """An argument or a file cannot be used. Nothing was changed."""


class NotFoundError(TextMemoryError, LookupError):
    """No record has the id that was named."""


class StoreError(TextMemoryError):
    """The store cannot be opened, read or written."""


class ModelError(TextMemoryError):
    """An embedder or an LLM failed, or gave a reply that cannot be used."""


class UnloadableModelError(ModelError):
    """A local model cannot be downloaded or loaded. Unlike a failed call, this will not pass by itself."""


class ModelMismatchError(TextMemoryError):
    """The store's vectors come from another model than the one in use."""


class MissingExtraError(TextMemoryError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into an error that gives the install command."""
    try:
        yield
    except MissingExtraError:
        raise
    except ImportError as error:
        raise MissingExtraError(f'{error}. Install it with: pip install "textmemory[{extra}]"') from error
