"""Look at the footage itself, between its keyframes: for `--exact` and for reports."""
