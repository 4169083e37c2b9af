"""Finding facts in what was said, and judging how two facts relate. Nothing here knows of storage."""
