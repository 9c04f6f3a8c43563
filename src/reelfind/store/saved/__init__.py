"""Saved searches, with their examples and judgements: a person's work, kept apart from the index."""
