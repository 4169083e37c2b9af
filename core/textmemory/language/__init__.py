"""Judging what was said. `base.Understanding` is what the rest of the core asks. Nothing here knows of storage."""
