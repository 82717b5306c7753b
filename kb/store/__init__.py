"""The SQL database: the only truth. Everything else can be rebuilt from it."""
