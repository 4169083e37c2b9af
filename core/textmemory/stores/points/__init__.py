"""What engines with no transactions share. Each supplies a `table.Table`, and `store.PointStore` does the rest."""
