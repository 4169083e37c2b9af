"""What engines with no transactions share. They supply `table.Tables`, and `store.PointStore` does the rest."""
