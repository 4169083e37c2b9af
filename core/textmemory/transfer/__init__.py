"""Moving memories in and out: our own archives, copies between stores, and other programs' files."""
