"""The instance paper's search: each of a query point's k nearest neighbours votes for its file."""
