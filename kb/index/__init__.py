"""The two indexes. Each remembers the last change it applied, catches up by itself, and can be deleted."""
