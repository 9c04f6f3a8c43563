"""Sums over search results: how long a thing is on screen, and how often an action happens."""
