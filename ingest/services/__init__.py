"""One folder for each outside service: how its data becomes threads, from a file or from its API."""
