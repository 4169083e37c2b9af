"""`python -m textmemory`."""

from textmemory.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
