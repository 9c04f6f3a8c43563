"""Search by local features: votes in an IVF-PQ index, then spatial verification."""
