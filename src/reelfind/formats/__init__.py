"""Topics and examples in, results out."""
