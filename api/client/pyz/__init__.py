"""fixbase.pyz: how it is built, and what only it needs."""
