"""Where records live. `base.Store` is the seam, and `location.open_store` picks who fills it."""
