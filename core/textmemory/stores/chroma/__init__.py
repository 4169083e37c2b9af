"""The store on Chroma."""
