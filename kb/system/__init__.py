"""Child processes, memory and files: what depends on the platform."""
