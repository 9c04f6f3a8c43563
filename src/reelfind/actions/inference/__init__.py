"""From the scores of snippets to bouts."""
