"""What people do with a knowledge base: edits, votes and searches that found nothing."""
