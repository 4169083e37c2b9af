"""One collection's search structures in RAM, all derived from its records. `catalog.Catalog` holds them together."""
