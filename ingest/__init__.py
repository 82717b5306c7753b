"""From files and services to threads, and from threads to records."""
