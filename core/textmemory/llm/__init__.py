"""Talking to language models. Nothing here knows of facts or of storage."""
