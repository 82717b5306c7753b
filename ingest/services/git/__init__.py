"""Git repositories of notes."""
