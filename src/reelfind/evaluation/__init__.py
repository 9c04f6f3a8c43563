"""Scores results against truth, and repeats the papers' experiments."""
