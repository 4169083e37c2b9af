"""Pure functions on language: terms, sentences, passages and dates."""
