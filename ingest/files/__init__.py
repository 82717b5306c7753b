"""From a path, an address or an archive to the files in it."""
