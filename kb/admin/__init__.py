"""Keys and sources."""
