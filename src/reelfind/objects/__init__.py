"""Finding things from pictures and words."""
