"""The library: records, error text, store, indexes and search. It knows no file format and no HTTP."""
