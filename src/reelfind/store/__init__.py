"""Arrays to disk and back: the catalogue, the segments, and consistent views of both."""
