"""`search`, `run`, `show` and `add`, with the standard library alone. The full command and fixbase.pyz share them."""
