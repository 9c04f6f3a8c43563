"""Search by the learned channels."""
