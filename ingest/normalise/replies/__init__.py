"""Which replies of a thread are solutions, and how far each can be trusted."""

from fixbase.ingest.normalise.replies.sorting import Offer, SortedThread, sort_replies

__all__ = ["Offer", "SortedThread", "sort_replies"]
