"""Filters: `parse` reads the user's dict into the `tree` that stores translate."""
