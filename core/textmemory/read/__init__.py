"""The way out: query -> candidates -> ranking -> a block of text within a budget."""
