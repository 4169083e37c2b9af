"""What the adapter's classes have in common."""

from textmemory import TextMemory
from textmemory.adapters import Connection


class Connected:
    _connection: Connection

    @property
    def client(self) -> TextMemory:
        """The long-term memory, on this object's collection."""
        return self._connection.memory

    def close(self) -> None:
        """Close the location that this object opened. A `TextMemory` that it was given stays open."""
        self._connection.close()
