"""The default store: SQLite is the only truth, and each collection's search index is derived from it."""
